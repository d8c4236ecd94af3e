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

func (c *Cache) queueOf(e *entry) *queue {
	if e.link == nil {
		return &c.absent
	}
	if e.pinned {
		return &c.pinned
	}
	return &c.links
}

// peek needs no shard's lock, since whoever writes holds Cache.mu too.
func (c *Cache) peek(requested link.Key) *entry { return c.shardOf(requested).entries[requested] }

// put replaces the answer to a spelling in one step, so that visitors see no gap.
func (c *Cache) put(requested, family link.Key, l *Link, life time.Duration) {
	e := &entry{requested: requested, family: family, link: l}
	e.pinned = e.exact() && c.pins[requested]
	e.staleAt.Store(time.Now().Add(jittered(life)).UnixNano())
	if old := c.peek(requested); old != nil {
		e.used.Store(old.used.Load())
		c.unlist(old)
	}
	if !e.exact() {
		c.limitInexact(family)
	}
	shard := c.shardOf(requested)
	shard.mu.Lock()
	shard.entries[requested] = e
	shard.mu.Unlock()
	c.families[family] = append(c.families[family], e)
	q := c.queueOf(e)
	q.push(e)
	for q.bytes > q.budget {
		c.remove(q.victim())
		c.metrics.evictions.Inc()
	}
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
		c.remove(oldest)
		c.metrics.evictions.Inc()
	}
}

func (c *Cache) remove(e *entry) {
	shard := c.shardOf(e.requested)
	shard.mu.Lock()
	delete(shard.entries, e.requested)
	shard.mu.Unlock()
	c.unlist(e)
}

func (c *Cache) unlist(e *entry) {
	c.queueOf(e).remove(e)
	removeFromFamily(c.families, e.family, e)
}

func removeFromFamily[T comparable](families map[link.Key][]T, family link.Key, member T) {
	families[family] = slices.DeleteFunc(families[family], func(other T) bool { return other == member })
	if len(families[family]) == 0 {
		delete(families, family)
	}
}
