package cache

import (
	"time"

	"waypost/internal/domain/link"
)

// Pin loads a link if need be, and keeps it from eviction unless it is large. Events change it like any other.
// The caller bounds the number of pins.
func (c *Cache) Pin(key link.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pins[key] = true
	if e := c.peek(key); e == nil || !e.usable(time.Now()) {
		c.join(ownLoads, key, link.Family(key), Confirmed)
	} else if e.pinnable() && !e.pinned {
		c.put(key, e.family, e.link, linkLife)
	}
}

// Unpin lets a link be evicted again.
func (c *Cache) Unpin(key link.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pins, key)
	if e := c.peek(key); e != nil && e.pinned {
		c.put(key, e.family, e.link, linkLife)
	}
}

// Pinned reports whether a link is pinned.
func (c *Cache) Pinned(key link.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pins[key]
}
