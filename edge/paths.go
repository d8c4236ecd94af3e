package edge

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/forward"
	"waypost/edge/internal/page"
	"waypost/edge/internal/server"
	"waypost/edge/internal/target"
	"waypost/internal/domain/link"
)

// findByPath is find for a whole path. If a prefix of it forwards, it also returns the extra path, still encoded.
func (h *handler) findByPath(ctx *fasthttp.RequestCtx, domain string, code, path []byte, now time.Time) (*cache.Link, []byte, *page.Page) {
	if link.IsAPICall(code) {
		found, refusal := h.findAtAPIPath(ctx, domain, code, now)
		return found, nil, refusal
	}
	if bytes.IndexByte(code, '/') < 0 {
		found, refusal := h.find(ctx, domain, code, now)
		return found, nil, refusal
	}
	l := loader{handler: h, ctx: ctx, now: now}
	found, extraBytes, failure := l.match(domain, code, path)
	if failure == wouldWait || found.CouldWait() && !server.MayWait(ctx) {
		return nil, nil, wouldWait
	}
	h.links.Count(!l.missed)
	l.settle(found, failure)
	if failure != nil {
		return nil, nil, failure
	}
	return found, path[len(path)-extraBytes:], refusalOf(found)
}

// match finds the link with exactly this code, or else the one with the longest prefix that forwards.
func (l *loader) match(domain string, code, path []byte) (best *cache.Link, extraBytes int, failure *page.Page) {
	best, _, confirmed := l.links.Peek(domain, code, l.now)
	if isSettled(best, code) {
		return best, 0, nil
	}
	var buffer [link.MaxForwardingSegments]target.Prefix
	var prefixes []target.Prefix
	if mayBeForwarded(code) {
		prefixes = target.Prefixes(&buffer, path)
	}
	reach := cache.Local
	if l.hasCachedForwarder(domain, code, prefixes) {
		// The visit has somewhere to go, so no other region is asked whether it has just created a better match.
		reach = cache.Sparing
		best, failure = l.get(domain, code, reach)
	} else if !confirmed {
		best, failure = l.confirm(domain, code, prefixes)
	}
	if failure != nil || best == nil && l.links.NoForwardingPrefix(domain, code, l.now) {
		return nil, 0, failure
	}
	for _, prefix := range slices.Backward(prefixes) {
		if isSettled(best, code) {
			break
		}
		above, failure := l.forwarder(domain, code[:prefix.CodeBytes], reach)
		if failure != nil && failure != wouldWait && best != nil {
			break // Cached links keep redirecting while the store is away.
		}
		if failure != nil {
			return nil, 0, failure
		}
		if above != nil && (best == nil || above.Overrules(best)) {
			best, extraBytes = above, prefix.ExtraBytes
		}
	}
	return best, extraBytes, nil
}

// mayBeForwarded keeps owners' prefixes off /.well-known/, since whoever answers there can get a certificate for the domain.
func mayBeForwarded(code []byte) bool { return !bytes.HasPrefix(code, []byte(".well-known/")) }

// isSettled reports whether there is a link, and the visit spells all but its last segment as it does. No prefix overrules it then.
func isSettled(found *cache.Link, code []byte) bool {
	if found == nil {
		return false
	}
	parents := found.Key.Code[:strings.LastIndexByte(found.Key.Code, '/')+1]
	return len(code) >= len(parents) && string(code[:len(parents)]) == parents
}

func (l *loader) hasCachedForwarder(domain string, code []byte, prefixes []target.Prefix) bool {
	for _, prefix := range prefixes {
		above, _, _ := l.links.Peek(domain, code[:prefix.CodeBytes], l.now)
		if primary := above.SameAs(); primary != nil {
			above, _, _ = l.links.Peek(primary.Domain, []byte(primary.Code), l.now)
		}
		if above.ForwardsPath() {
			return true
		}
	}
	return false
}

// confirm loads a whole code, in one round trip that also brings the events of its prefixes.
func (l *loader) confirm(domain string, code []byte, prefixes []target.Prefix) (*cache.Link, *page.Page) {
	if refusal := l.admit(); refusal != nil {
		return nil, refusal
	}
	if len(prefixes) > 0 && len(link.Spellings(link.Key{Domain: domain, Code: string(code)})) == 0 {
		// No link can have this code, so its load would ask nobody.
		_, failure := l.get(domain, code[:prefixes[0].CodeBytes], cache.Confirmed)
		return nil, failure
	}
	return l.load(domain, code, cache.Confirmed)
}

// forwarder returns what a code names, if that is a link that forwards its path or an extra code of one.
func (l *loader) forwarder(domain string, code []byte, reach cache.Reach) (*cache.Link, *page.Page) {
	named, failure := l.get(domain, code, reach)
	// A lookup forgives trailing punctuation, but the "+" of /docs/+/a is a segment of the extra path.
	if named == nil || strings.Count(named.Key.Code, "/") != bytes.Count(code, []byte("/")) {
		return nil, failure
	}
	settings := named
	if primary := named.SameAs(); primary != nil {
		settings, failure = l.get(primary.Domain, []byte(primary.Code), cache.Confirmed)
	}
	if !settings.ForwardsPath() {
		return nil, failure
	}
	return named, nil
}

// isListed reports whether the operator's lists refuse a destination.
func (h *handler) isListed(to *forward.Destination) bool {
	return h.lists != nil && h.lists.Refusal(string(to.URL())) != ""
}
