// Package cache maps each requested spelling of a code to its link or to "not found", bounded in bytes.
// Events keep it current, and expiry is only a safety net.
package cache

import (
	"context"
	"hash/maphash"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/views/linkview"
)

const (
	shardCount = 64
	// "Not found" entries get 1/absentShare of the budget to themselves, so that a scan evicts no link.
	absentShare = 8
	// An owner's links beyond 1/ownerShare of the budget are surplus. While the surplus holds more than
	// 1/surplusShare, it is evicted before any other link that has been visited lately.
	ownerShare, surplusShare = 4, 8

	linkLife        = 5 * time.Minute
	absentLife      = 30 * time.Second
	provisionalLife = time.Second
	// refreshPause is the wait after one attempt to refresh a stale link.
	refreshPause = 5 * time.Second
)

// Config describes a cache.
type Config struct {
	Bytes int64
	// Resolve is linkview.View.ResolvePath. It must see an event before Apply is called with it.
	Resolve func(ctx context.Context, prefixes []link.Key, spellings ...link.Key) (linkview.Answer, error)
	// ResolveLocal is linkview.View.ResolveLocal, on the same terms.
	ResolveLocal func(context.Context, ...link.Key) (linkview.Answer, error)
	// Blocked must see a change before BlocksChanged or Review is called for it.
	Blocked func(*Link) bool
	Budgets *budget.Budgets
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Cache is safe for concurrent use.
type Cache struct {
	config  Config
	metrics metrics
	seed    maphash.Seed
	shards  [shardCount]shard
	slots   *budget.Queue // By client, since a link's owner is not known before its load.
	large   *largeLinks
	loading sync.WaitGroup
	// lastForwarder is the value of listed at the last event that could make a prefix forward. It changes under mu.
	lastForwarder atomic.Uint64

	// mu orders every change, and is taken before a shard's lock. A hit never takes it.
	// A family is all the spellings that could lead to one link: see link.Family.
	mu                             sync.Mutex
	families                       map[link.Key][]*entry
	links, surplus, absent, pinned queue            // The first two share the budget of links.
	ownerBytes                     map[string]int64 // What each owner has in links.
	listed                         uint64
	pins                           map[link.Key]bool
	flights                        map[link.Key][]*flight // By family.
	flightCount                    int                    // Includes those still running that a change has dropped from flights.
	sightings                      [sightingSlots]uint64
}

type shard struct {
	mu      sync.RWMutex
	entries map[link.Key]*entry
	_       [32]byte // Pads each shard to a CPU cache line.
}

// entry is the answer to one spelling.
type entry struct {
	requested, family  link.Key
	link               *Link // Nil for "not found".
	staleAt            atomic.Int64
	used               atomic.Bool
	pinned, surplus    bool
	unconfirmed        bool   // A "not found" for which no other region was asked.
	noForwardingPrefix bool   // A "not found" that no prefix forwarded when it was listed.
	number             uint64 // Counts up with Cache.listed.
	older, newer       *entry
}

// New makes an empty cache.
func New(config Config) *Cache {
	c := &Cache{
		config: config, seed: maphash.MakeSeed(), large: newLargeLinks(config.Budgets), ownerBytes: map[string]int64{},
		slots:    budget.Unrecorded.Queue(budget.Limit{Value: maxLoads}, 1, maxClientFlights-maxLoads),
		families: map[link.Key][]*entry{}, flights: map[link.Key][]*flight{}, pins: map[link.Key]bool{},
	}
	c.absent.budget = config.Bytes / absentShare
	c.links.budget = config.Bytes - c.absent.budget
	for i := range c.shards {
		c.shards[i].entries = map[link.Key]*entry{}
	}
	c.register(config.Metrics)
	return c
}

// Get returns the cached answer to a code as it was requested, which is nil for "not found". A stale
// link is still returned, and refreshed in the background. Get does not retain code.
func (c *Cache) Get(domain string, code []byte, now time.Time) (found *Link, cached bool) {
	e := c.usableEntry(domain, code, now)
	if e == nil || e.unconfirmed {
		c.metrics.misses.Inc()
		return nil, false
	}
	return c.hit(e, now), true
}

// GetInstant is Get for a caller that cannot wait. It passes over a link that could need a second lookup or a gate.
// It counts only what it returns, since Get will be asked for the rest.
func (c *Cache) GetInstant(domain string, code []byte, now time.Time) (found *Link, cached bool) {
	e := c.usableEntry(domain, code, now)
	if e == nil || e.unconfirmed || e.link.CouldWait() {
		return nil, false
	}
	return c.hit(e, now), true
}

func (c *Cache) usableEntry(domain string, code []byte, now time.Time) *entry {
	shard := &c.shards[maphash.Bytes(c.seed, code)%shardCount]
	shard.mu.RLock()
	e := shard.entries[link.Key{Domain: domain, Code: string(code)}]
	shard.mu.RUnlock()
	if e == nil || !e.usable(now) {
		return nil
	}
	return e
}

func (c *Cache) hit(e *entry, now time.Time) *Link {
	c.touch(e, now)
	c.metrics.hits.Inc()
	return e.link
}

func (c *Cache) touch(e *entry, now time.Time) {
	if staleAt := e.staleAt.Load(); now.UnixNano() >= staleAt {
		c.refresh(e, staleAt, now)
	}
	// Writing on every hit would make the cores fight over a hot entry's cache line.
	if !e.used.Load() {
		e.used.Store(true)
	}
}

// usable reports whether the entry may answer a visitor. A stale link may, a stale "not found" may not.
func (e *entry) usable(now time.Time) bool {
	return e.link != nil || now.UnixNano() < e.staleAt.Load()
}

// Wait returns when no load is running. Nothing may start one meanwhile.
func (c *Cache) Wait() { c.loading.Wait() }

func (c *Cache) shardOf(key link.Key) *shard {
	return &c.shards[maphash.String(c.seed, key.Code)%shardCount]
}

// jittered keeps entries that were loaded together from going stale together.
func jittered(life time.Duration) time.Duration { return life - rand.N(life/4) }
