package cache

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/link"
)

// A path of several segments takes several lookups: its own, and one for each prefix that could forward it.
// Each has its own entry, which events keep current like any other. But if no prefix has a link, as in a scan,
// the path's own load finds that out, and its entry answers for them: see NoForwardingPrefix.

// Reach says how far a load goes before it answers "not found".
type Reach int

const (
	// Confirmed asks the regions that could have just created the code.
	Confirmed Reach = iota
	// Local reads only this region's view. Get passes over its "not found".
	Local
	// Sparing is Local for a code beneath a link that forwards its path, where most are asked for only once.
	// Its "not found" is cached from the second time on.
	Sparing
)

// sightingSlots is how many codes' first Sparing load is remembered.
const sightingSlots = 1 << 14

// Peek is Get for one of a path's lookups. It also returns a "not found" that is not confirmed,
// and counts nothing: see Count.
func (c *Cache) Peek(domain string, code []byte, now time.Time) (found *Link, cached, confirmed bool) {
	e := c.usableEntry(domain, code, now)
	if e == nil {
		return nil, false, false
	}
	c.touch(e, now)
	return e.link, true, !e.unconfirmed
}

// Count records a path's lookups as one hit or one miss.
func (c *Cache) Count(hit bool) {
	if hit {
		c.metrics.hits.Inc()
	} else {
		c.metrics.misses.Inc()
	}
}

// NoForwardingPrefix reports whether a code is known to have no link, and no prefix that forwards.
func (c *Cache) NoForwardingPrefix(domain string, code []byte, now time.Time) bool {
	e := c.usableEntry(domain, code, now)
	return e != nil && e.noForwardingPrefix && e.number > c.lastForwarder.Load()
}

// noteForwarder ends every entry's noForwardingPrefix, so that its prefixes are looked up one by one.
// It must follow the event's changes to the cache, which prefixesToCheck reads.
func (c *Cache) noteForwarder() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed++
	c.lastForwarder.Store(c.listed)
}

// prefixesToCheck lists a code's prefixes, except those that the cache knows not to forward.
func (c *Cache) prefixesToCheck(requested link.Key) []link.Key {
	return slices.DeleteFunc(link.Prefixes(requested), func(prefix link.Key) bool {
		above, cached, _ := c.Peek(prefix.Domain, []byte(prefix.Code), time.Now())
		return cached && !above.ForwardsPath() && above.SameAs() == nil
	})
}

// sight notes a code, and reports whether it was noted lately. The caller holds mu.
func (c *Cache) sight(requested link.Key) (again bool) {
	hash := maphash.Comparable(c.seed, requested)
	slot := &c.sightings[hash%sightingSlots]
	again = *slot == hash
	*slot = hash
	return again
}

// ForwardsPath reports whether there is a link, and it has forward_path.
func (l *Link) ForwardsPath() bool { return l != nil && l.Extras != nil && l.Extras.forwardsPath }

// SameAs names the link for which l is an extra code. It is nil for any other link, and for none.
func (l *Link) SameAs() *link.Key {
	if l == nil || l.Extras == nil {
		return nil
	}
	return l.Extras.SameAs
}

// Overrules reports whether l, which forwards its path, keeps a visit that also matches an alias beneath it.
// Writers find a code such as aB1 only by that spelling, so they cannot refuse another owner the alias ab1/login.
func (l *Link) Overrules(alias *Link) bool {
	return l.caseSensitive && l.Owner != alias.Owner && l.rank.Claim < alias.rank.Claim &&
		!strings.HasPrefix(alias.Key.Code, l.Key.Code+"/")
}
