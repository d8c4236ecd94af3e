package scanner

import (
	"hash/maphash"
	"sync"
	"time"
	"unique"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const (
	recheckEvery = 24 * time.Hour
	// maxClicked bounds the links that are remembered for a day, at about 50 bytes each.
	maxClicked = 500_000
	// A link that finds no room in the queue is not remembered, so a later click brings it again.
	maxWaiting         = 10_000
	maxWaitingPerOwner = 500
)

// clicked queues each link that people click, at most once a day. It is safe for concurrent use.
type clicked struct {
	seed maphash.Seed

	mu      sync.Mutex
	waiting []clickedLink
	byOwner map[string]int
	// seen has the hashes of the links that were queued in the last day, and expiries the same in order.
	seen     map[uint64]struct{}
	expiries []expiry
	// seenOf counts them by owner.
	seenOf map[string]int
}

type clickedLink struct {
	key   link.Key
	owner string
}

type expiry struct {
	hash  uint64
	unix  int64
	owner unique.Handle[string]
}

func newClicked() *clicked {
	return &clicked{seed: maphash.MakeSeed(), byOwner: map[string]int{}, seen: map[uint64]struct{}{}, seenOf: map[string]int{}}
}

func (c *clicked) add(tallies []*pb.FeedTally, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.expiries) > 0 && c.expiries[0].unix < now.Unix() {
		delete(c.seen, c.expiries[0].hash)
		countDown(c.seenOf, c.expiries[0].owner.Value())
		c.expiries = c.expiries[1:]
	}
	for _, tally := range tallies {
		key, owner := link.KeyOf(tally.GetKey()), tally.GetOwner()
		hash := maphash.Comparable(c.seed, key)
		_, seen := c.seen[hash]
		// Nobody takes more than is left, so the room runs out for the largest owner first.
		full := c.seenOf[owner] >= maxClicked-len(c.seen) || len(c.waiting) >= maxWaiting || c.byOwner[owner] >= maxWaitingPerOwner
		if seen || full || tally.GetClicks() == 0 {
			continue
		}
		c.seen[hash] = struct{}{}
		c.expiries = append(c.expiries, expiry{hash, now.Add(recheckEvery).Unix(), unique.Make(owner)})
		c.seenOf[owner]++
		c.waiting = append(c.waiting, clickedLink{key, owner})
		c.byOwner[owner]++
	}
}

// first is the link that has waited longest. It stays until drop.
func (c *clicked) first() (link.Key, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		return link.Key{}, false
	}
	return c.waiting[0].key, true
}

func (c *clicked) drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	countDown(c.byOwner, c.waiting[0].owner)
	c.waiting = c.waiting[1:]
}

func countDown(counts map[string]int, owner string) {
	counts[owner]--
	if counts[owner] == 0 {
		delete(counts, owner)
	}
}

func (c *clicked) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting)
}
