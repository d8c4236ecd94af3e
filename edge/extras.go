package edge

import (
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/page"
	"waypost/edge/internal/rules"
	"waypost/internal/domain/agent"
	"waypost/internal/domain/link"
)

const (
	// fallbackVariant is the fallback's name in the stats.
	fallbackVariant = "fallback"
	// A preview is made for each visit, so it stops listing destinations at either of these.
	maxPreviewURLs, maxPreviewBytes = 100, 16 << 10
)

var languageHeader = []byte(fasthttp.HeaderAcceptLanguage)

// closedPage returns the page for a link that has expired, has not started or is used up. It is nil for an open link.
func closedPage(l *cache.Link, now time.Time) *page.Page {
	switch {
	case l.Expired(now):
		return page.Expired
	case l.Extras == nil:
		return nil
	case l.Extras.Early(now):
		return page.Early
	case l.Extras.UsedUp.Load():
		return page.UsedUp
	}
	return nil
}

// visitWithExtras is visit for a link with rules, a gate, a card, a fallback or tracking.
func (h *handler) visitWithExtras(ctx *fasthttp.RequestCtx, v *visit) *page.Page {
	l, now := v.link, v.click.At
	status, fallbackStatus := l.Status, fasthttp.StatusFound
	if ctx.IsPost() {
		if !l.Extras.Gated() {
			return page.BadMethod
		}
		// A 307 would post the password to the destination.
		status, fallbackStatus = fasthttp.StatusSeeOther, fasthttp.StatusSeeOther
	}
	refusal := closedPage(l, now)
	if refusal == nil {
		refusal = h.visitOpen(ctx, v, status)
		if refusal != page.UsedUp {
			return refusal
		}
	}
	if l.Extras.Fallback == nil {
		return refusal
	}
	v.click.Variant = fallbackVariant
	h.send(ctx, v, l.Extras.Fallback, fallbackStatus, 0)
	return nil
}

// visitOpen is visitWithExtras for a link that is not known to be closed. It can still find the link used up.
func (h *handler) visitOpen(ctx *fasthttp.RequestCtx, v *visit, status int) *page.Page {
	l := v.link
	if h.wantsCard(ctx, v) {
		return h.card(ctx, v)
	}
	if l.Extras.Gated() {
		if refusal := h.pass(ctx, v); refusal != nil {
			return refusal
		}
	}
	to := &l.Destination
	facts := h.ruleFacts(v, l.Extras.Rules.Needs, ctx.Request.Header.PeekCanonical(languageHeader))
	choice := l.Extras.Rules.Choose(&facts, nil)
	if choice != nil {
		to = &choice.Destination
	}
	if len(v.extraPath) > 0 {
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		longer := to.WithPath(buffer, v.extraPath)
		if h.isListed(&longer) {
			return page.Blocked
		}
		to = &longer
	}
	// Last, so that only a visitor who is sent on spends a use.
	if l.Extras.Limited {
		if refusal := h.gates.use(l); refusal != nil {
			return refusal
		}
	}
	if choice != nil {
		v.click.Variant = choice.Variant
		v.click.InSplit = choice.InSplit()
	}
	h.send(ctx, v, to, status, l.CacheSeconds(v.click.At))
	return nil
}

// ruleFacts describes a visit for the rules, skipping the lookups that no rule needs.
func (h *handler) ruleFacts(v *visit, needs rules.Needs, acceptLanguage []byte) rules.Visit {
	facts := rules.Visit{Query: v.query, At: v.click.At}
	if needs.Country && v.click.Country == (geo.Country{}) {
		v.click.Country = h.countries.LookupNow(v.click.Address)
	}
	facts.Country = v.click.Country
	if needs.Agent || needs.Visitor {
		var class agent.Class
		class, facts.Visitor = h.clicks.Classify(&v.click)
		facts.Device, facts.OS = class.Device(), class.OS()
	}
	if needs.Language {
		facts.Language = rules.Preferred(acceptLanguage)
	}
	return facts
}

// previewOf is the page for "/code+". It shows only destinations that anyone could reach by visiting.
func previewOf(l *cache.Link, code string, now time.Time) *page.Page {
	urls := []string{string(l.Destination.URL())}
	partial := false
	refusal := closedPage(l, now)
	switch x := l.Extras; {
	case refusal != nil && x != nil && x.Fallback != nil:
		urls[0] = string(x.Fallback.URL())
	case refusal != nil:
		return refusal
	case x != nil && (x.PasswordHash != "" || x.Limited):
		return page.Private
	case x != nil:
		choices, fallsThrough := x.Rules.Public(now)
		if !fallsThrough {
			urls = nil
		}
		urls, partial = appendDistinct(urls, choices)
	}
	return page.Preview(link.Path(code), urls, partial)
}

// appendDistinct adds the choices' URLs for a preview, and reports whether it had to leave some out.
func appendDistinct(urls []string, choices []*rules.Choice) (_ []string, partial bool) {
	size := 0
	for _, choice := range choices {
		to := choice.Destination.URL()
		if slices.ContainsFunc(urls, func(listed string) bool { return listed == string(to) }) {
			continue
		}
		if len(urls) >= maxPreviewURLs || size >= maxPreviewBytes {
			return urls, true
		}
		urls = append(urls, string(to))
		size += len(to)
	}
	return urls, false
}
