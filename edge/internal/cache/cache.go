// Package cache holds the answer to each requested spelling of a code, bounded in bytes. Events
// keep it current, and lifetimes are only a safety net.
package cache

import (
	"context"
	"hash/maphash"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/internal/domain/link"
	"waypost/internal/views/linkview"
)

const (
	shardCount = 64
	// One part in absentShare of the budget is for "not found", so that a scan evicts no link.
	absentShare = 8

	linkLife        = 5 * time.Minute
	absentLife      = 30 * time.Second
	provisionalLife = time.Second
	// refreshPause is the wait after one attempt to refresh a stale link.
	refreshPause = 5 * time.Second
)

// Config describes a cache.
type Config struct {
	Bytes int64
	// Resolve is linkview.View.ResolveVisit. It must see an event before Apply is called with it.
	Resolve func(context.Context, ...link.Key) (linkview.Answer, error)
	// Blocked must see a change before BlocksChanged or Review is called for it.
	Blocked func(*Link) bool
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Cache is safe for concurrent use.
type Cache struct {
	config  Config
	metrics metrics
	seed    maphash.Seed
	shards  [shardCount]shard
	slots   chan struct{}
	loading sync.WaitGroup

	// mu orders every change, and is taken before a shard's lock. A hit never takes it.
	mu                    sync.Mutex
	families              map[link.Key][]*entry
	links, absent, pinned queue
	pins                  map[link.Key]bool
	flights               map[link.Key][]*flight // By family.
	flying                int                    // Also counts flights that an event has overtaken.
}

type shard struct {
	mu      sync.RWMutex
	entries map[link.Key]*entry
	_       [32]byte // A cache line for each.
}

// entry is the answer to one spelling.
type entry struct {
	requested, family link.Key
	link              *Link // Nil for "not found".
	staleAt           atomic.Int64
	used              atomic.Bool
	pinned            bool
	older, newer      *entry
}

// New makes an empty cache.
func New(config Config) *Cache {
	c := &Cache{
		config: config, seed: maphash.MakeSeed(), slots: make(chan struct{}, maxLoads),
		families: map[link.Key][]*entry{}, flights: map[link.Key][]*flight{}, pins: map[link.Key]bool{},
	}
	c.absent.budget = config.Bytes / absentShare
	c.links.budget = config.Bytes - c.absent.budget
	c.pinned.budget = math.MaxInt64
	for i := range c.shards {
		c.shards[i].entries = map[link.Key]*entry{}
	}
	c.register(config.Metrics)
	return c
}

// Get gives the cached answer to a code as it was requested, which is nil for "not found".
// It does not keep code.
func (c *Cache) Get(domain string, code []byte, now time.Time) (found *Link, cached bool) {
	shard := &c.shards[maphash.Bytes(c.seed, code)%shardCount]
	shard.mu.RLock()
	e := shard.entries[link.Key{Domain: domain, Code: string(code)}]
	shard.mu.RUnlock()
	if e != nil {
		staleAt := e.staleAt.Load()
		if fresh := now.UnixNano() < staleAt; fresh || e.link != nil {
			if !fresh && e.staleAt.CompareAndSwap(staleAt, now.Add(refreshPause).UnixNano()) {
				c.refresh(e)
			}
			// Reading first keeps a hot entry's cache line shared between cores.
			if !e.used.Load() {
				e.used.Store(true)
			}
			c.metrics.hits.Inc()
			return e.link, true
		}
	}
	c.metrics.misses.Inc()
	return nil, false
}

// Wait returns when no load is running. Nothing may start one meanwhile.
func (c *Cache) Wait() { c.loading.Wait() }

func (c *Cache) shardOf(key link.Key) *shard {
	return &c.shards[maphash.String(c.seed, key.Code)%shardCount]
}

// jittered keeps entries that were loaded together from going stale together.
func jittered(life time.Duration) time.Duration { return life - rand.N(life/4) }
