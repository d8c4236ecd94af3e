package cache

import (
	"maps"
	"slices"

	"waypost/edge/internal/target"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Apply makes an event visible under every spelling before it returns.
func (c *Cache) Apply(event *pb.LinkEvent) {
	key, rank := link.KeyOf(event.GetKey()), link.RankOf(event)
	readable := link.CheckReader(event.GetMinReader()) == nil
	c.change(key, func(e *entry) {
		switch same := e.link != nil && e.link.Key == key; {
		case same && !rank.Beats(e.link.rank):
		case same && readable:
			c.put(e.requested, e.family, c.newLink(event), linkLife)
		case same || !e.exact():
			// Which link such a spelling now leads to is for a load to say.
			c.remove(e)
		}
	})
}

// BlocksChanged makes a link's blocks visible under every spelling before it returns.
func (c *Cache) BlocksChanged(key link.Key) {
	c.change(key, c.review)
}

// Review asks again whether each cached link is blocked. It takes a shard at a time, so that loads go on.
func (c *Cache) Review() {
	c.mu.Lock()
	clear(c.flights) // As in change.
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

func (c *Cache) change(key link.Key, update func(*entry)) {
	family := target.Family(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A load under way may have read the state before this change. Its own visitors came before
	// the change too, but later ones must not join it, and its result must not be kept.
	delete(c.flights, family)
	for _, e := range slices.Clone(c.families[family]) {
		// An update that grows one entry can evict the next.
		if c.peek(e.requested) == e {
			update(e)
		}
	}
}
