package cache

import (
	"slices"
	"time"

	"waypost/internal/domain/link"
)

const (
	// entryOverhead is the bytes of an entry and of its slots in two maps.
	entryOverhead = 288
	// maxInexact bounds a family's inexact spellings, of which a long alias has millions.
	maxInexact = 16
)

// Callers of everything in this file hold Cache.mu.

// queue orders entries for eviction, by the second-chance algorithm.
type queue struct {
	oldest, newest *entry
	bytes, budget  int64
}

func (q *queue) push(e *entry) {
	e.older, e.newer = q.newest, nil
	if e.older == nil {
		q.oldest = e
	} else {
		e.older.newer = e
	}
	q.newest = e
	q.bytes += e.bytes()
}

func (q *queue) remove(e *entry) {
	if e.older == nil {
		q.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		q.newest = e.older
	} else {
		e.newer.older = e.older
	}
	e.older, e.newer = nil, nil
	q.bytes -= e.bytes()
}

// victim returns the entry to evict. Entries used since their last turn go to the back of the queue instead.
func (q *queue) victim() *entry {
	// Bounded, since hits can set the marks as fast as this clears them.
	const maxSpared = 64
	for range maxSpared {
		e := q.oldest
		used := e.used.Swap(false)
		if !used {
			break
		}
		q.remove(e)
		q.push(e)
	}
	return q.oldest
}

func (e *entry) bytes() int64 {
	return int64(entryOverhead+len(e.requested.Domain)+len(e.requested.Code)+len(e.family.Code)) + e.link.bytes()
}

// exact reports whether the requested spelling is the link's own code, so that no new link can match it better.
func (e *entry) exact() bool { return e.link != nil && e.link.Key == e.requested }

// pinnable leaves large links out, since pins are held beside the budget.
func (e *entry) pinnable() bool { return e.exact() && e.link.bytes() <= largeBytes }

func (c *Cache) queueOf(e *entry) *queue {
	if e.link == nil {
		return &c.absent
	}
	if e.pinned {
		return &c.pinned
	}
	if e.surplus {
		return &c.surplus
	}
	return &c.links
}

// peek needs no shard's lock, since whoever writes holds Cache.mu too.
func (c *Cache) peek(requested link.Key) *entry { return c.shardOf(requested).entries[requested] }

// put replaces the answer to a spelling in one step, so that visitors see no gap.
func (c *Cache) put(requested, family link.Key, l *Link, life time.Duration) {
	c.putEntry(&entry{requested: requested, family: family, link: l}, life)
}

func (c *Cache) putEntry(e *entry, life time.Duration) {
	requested, family := e.requested, e.family
	e.pinned = e.pinnable() && c.pins[requested]
	e.staleAt.Store(time.Now().Add(jittered(life)).UnixNano())
	if old := c.peek(requested); old != nil {
		e.used.Store(old.used.Load())
		c.unlist(old)
	}
	if !e.exact() {
		c.limitInexact(family)
	}
	c.list(e) // First, since visitors read its number.
	shard := c.shardOf(requested)
	shard.mu.Lock()
	shard.entries[requested] = e
	shard.mu.Unlock()
	for c.absent.bytes > c.absent.budget {
		c.evict(c.absent.victim())
	}
	for c.links.bytes+c.surplus.bytes > c.links.budget {
		c.evict(c.linkVictim())
	}
}

// linkVictim lets one owner fill the cache, but not at the cost of links that others are using.
func (c *Cache) linkVictim() *entry {
	if c.surplus.bytes <= c.links.budget/surplusShare {
		return c.links.victim()
	}
	surplus := c.surplus.victim()
	oldest := c.links.oldest
	switch {
	case oldest == nil:
	case time.Now().UnixNano() >= oldest.staleAt.Load():
		return oldest // A visit since it went stale would have refreshed it.
	case oldest.link.Owner == surplus.link.Owner && oldest.number < surplus.number && !oldest.used.Load():
		return oldest // Among one owner's links, the older goes first.
	}
	return surplus
}

func (c *Cache) evict(e *entry) {
	c.remove(e)
	c.metrics.evictions.Inc()
}

func (c *Cache) limitInexact(family link.Key) {
	var oldest *entry
	inexact := 0
	for _, e := range slices.Backward(c.families[family]) {
		if !e.exact() {
			oldest = e
			inexact++
		}
	}
	if inexact >= maxInexact {
		c.evict(oldest)
	}
}

func (c *Cache) remove(e *entry) {
	shard := c.shardOf(e.requested)
	shard.mu.Lock()
	delete(shard.entries, e.requested)
	shard.mu.Unlock()
	c.unlist(e)
}

func (c *Cache) list(e *entry) {
	c.listed++
	e.number = c.listed
	if e.link != nil && !e.pinned {
		held := c.ownerBytes[e.link.Owner] + e.bytes()
		e.surplus = held > c.links.budget/ownerShare
		if !e.surplus {
			c.ownerBytes[e.link.Owner] = held
		}
	}
	c.queueOf(e).push(e)
	c.families[e.family] = append(c.families[e.family], e)
}

func (c *Cache) unlist(e *entry) {
	q := c.queueOf(e)
	q.remove(e)
	if q == &c.links {
		c.ownerBytes[e.link.Owner] -= e.bytes()
		if c.ownerBytes[e.link.Owner] == 0 {
			delete(c.ownerBytes, e.link.Owner)
		}
	}
	removeFromFamily(c.families, e.family, e)
}

func removeFromFamily[T comparable](families map[link.Key][]T, family link.Key, member T) {
	families[family] = slices.DeleteFunc(families[family], func(other T) bool { return other == member })
	if len(families[family]) == 0 {
		delete(families, family)
	}
}
