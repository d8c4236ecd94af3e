package cache

import (
	"maps"
	"slices"
	"sync"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Apply makes an event visible under every spelling before it returns.
func (c *Cache) Apply(event *pb.LinkEvent) {
	key := link.KeyOf(event.GetKey())
	rank := link.RankOf(event)
	readable := link.CheckReader(event.GetMinReader()) == nil
	// Preparing a large link here would hold up every load and every later event.
	large := sync.OnceValue(func() bool { return bytesOf(event.GetSettings()) > largeBytes })
	prepared := sync.OnceValue(func() *Link { return c.newLink(event) })
	c.change(key, func(e *entry) {
		same := e.link != nil && e.link.Key == key
		switch {
		case same && !rank.Beats(e.link.rank):
			// The cache already has this version, or a newer one.
		case same && readable && !large():
			c.put(e.requested, e.family, prepared(), linkLife)
		case same || !e.exact():
			// The event is large or too new for this build, or this spelling may now mean another link. The next load decides.
			c.remove(e)
		}
	})
	if !readable || event.GetSettings().GetForwardPath() || event.GetSameAs() != nil {
		c.noteForwarder()
	}
}

// BlocksChanged makes a link's blocks visible under every spelling before it returns.
func (c *Cache) BlocksChanged(key link.Key) {
	c.change(key, c.review)
}

// Review asks again whether each cached link is blocked. It locks for one shard at a time, so that loads can continue.
func (c *Cache) Review() {
	c.mu.Lock()
	clear(c.flights) // Loads under way may have read the old blocks: see change.
	c.mu.Unlock()
	for i := range c.shards {
		c.mu.Lock()
		for _, e := range slices.Collect(maps.Values(c.shards[i].entries)) {
			if c.peek(e.requested) == e {
				c.review(e)
			}
		}
		c.mu.Unlock()
	}
}

func (c *Cache) review(e *entry) {
	if e.link != nil && c.config.Blocked(e.link) != e.link.Blocked {
		changed := *e.link
		changed.Blocked = !changed.Blocked
		c.put(e.requested, e.family, &changed, linkLife)
	}
}

// change calls update for each entry of key's family.
func (c *Cache) change(key link.Key, update func(*entry)) {
	family := link.Family(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A load under way may have read the old state. That is fine for the visitors already waiting on
	// it, but later ones must not join it, and its result must not be cached.
	delete(c.flights, family)
	for _, e := range slices.Clone(c.families[family]) {
		// An update that grows one entry can evict the next.
		if c.peek(e.requested) == e {
			update(e)
		}
	}
}
