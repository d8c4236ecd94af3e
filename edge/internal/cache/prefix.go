package cache

import (
	"hash/maphash"
	"strings"
	"time"

	"waypost/internal/domain/link"
)

// A path of several segments takes several lookups: its own, and one for each prefix that could forward it.
// Each has its own entry, which events keep current like any other.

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

// Prefetch starts a Local load that nobody waits for yet, unless loads are already queueing.
func (c *Cache) Prefetch(client string, requested link.Key, now time.Time) {
	if len(link.Spellings(requested)) == 0 {
		return
	}
	family := link.Family(requested)
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.peek(requested); (e == nil || !e.usable(now)) && c.flightCount < maxLoads {
		c.join(client, requested, family, Local)
	}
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
