package cache

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkview"
)

const (
	// maxLoads run at once, and the rest of maxFlights wait. Clients take turns, and one can start maxClientFlights.
	maxLoads         = 128
	maxClientFlights = 1024
	maxFlights       = 2 * maxClientFlights
	// ownLoads stands for the client in a load that no visitor waits for.
	ownLoads = ""

	// loadTimeout leaves the link store time for more than one try, since a late redirect beats a 503.
	loadTimeout = 3500 * time.Millisecond
	logEvery    = 10 * time.Second
)

// ErrBusy means that a load was shed.
var ErrBusy = errors.New("too many links are being looked up at once")

// flight is a load in progress, shared by all visitors who ask for the same spelling.
type flight struct {
	requested, family link.Key
	reach             Reach
	done              chan struct{}
	link              *Link
	err               error
	// noForwardingPrefix holds only if Cache.lastForwarder has not moved since the flight began.
	noForwardingPrefix bool
	lastForwarder      uint64
}

// Load is LoadFor without a visitor.
func (c *Cache) Load(requested link.Key, now time.Time) (*Link, error) {
	return c.LoadFor(ownLoads, requested, Confirmed, now)
}

// LoadFor finds the answer that Get did not have for a client.
func (c *Cache) LoadFor(client string, requested link.Key, reach Reach, now time.Time) (*Link, error) {
	if len(link.Spellings(requested)) == 0 {
		return nil, nil
	}
	family := link.Family(requested)
	c.mu.Lock()
	// Another load may have finished since the miss.
	if e := c.peek(requested); e != nil && e.usable(now) && (reach != Confirmed || !e.unconfirmed) {
		c.mu.Unlock()
		return e.link, nil
	}
	f := c.join(client, requested, family, reach)
	c.mu.Unlock()
	if f == nil {
		return nil, ErrBusy
	}
	<-f.done
	return f.link, f.err
}

// refresh starts a load for a stale link, at most once in refreshPause. It skips the load rather than
// make a hit wait for the lock.
func (c *Cache) refresh(e *entry, staleAt int64, now time.Time) {
	first := e.staleAt.CompareAndSwap(staleAt, now.Add(refreshPause).UnixNano())
	if !first {
		return
	}
	if c.mu.TryLock() {
		c.join(ownLoads, e.requested, e.family, Confirmed)
		c.mu.Unlock()
	}
}

// join finds or starts the flight for a spelling, or returns nil if there are too many. The caller holds mu.
func (c *Cache) join(client string, requested, family link.Key, reach Reach) *flight {
	for _, f := range c.flights[family] {
		if f.requested == requested && f.reach == reach {
			c.metrics.coalesced.Inc()
			return f
		}
	}
	if c.flightCount == maxFlights {
		c.metrics.loads.WithLabelValues(shed).Inc()
		return nil
	}
	f := &flight{requested: requested, family: family, reach: reach, done: make(chan struct{}), lastForwarder: c.lastForwarder.Load()}
	c.flights[family] = append(c.flights[family], f)
	c.flightCount++
	c.loading.Go(func() {
		defer close(f.done)
		var life time.Duration
		f.link, life, f.err = c.resolve(client, f)
		c.report(f)
		c.finish(f, life)
	})
	return f
}

func (c *Cache) resolve(client string, f *flight) (found *Link, life time.Duration, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.config.Logger.Error("panic while looking a link up", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	// Not a visitor's context: the load serves all who join it.
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	answer, err := c.readPaced(ctx, client, f)
	f.noForwardingPrefix = answer.NoForwardingPrefix
	switch {
	case err != nil:
		return nil, 0, err
	case answer.Link != nil:
		return c.newLink(answer.Link), linkLife, nil
	case answer.Provisional:
		return nil, provisionalLife, nil
	}
	return nil, absentLife, nil
}

// readPaced reads a link, and makes its owner pay first if it is large.
func (c *Cache) readPaced(ctx context.Context, client string, f *flight) (linkview.Answer, error) {
	for {
		paid, err := c.large.pay(ctx, f.family)
		if err != nil {
			return linkview.Answer{}, err
		}
		answer, err := c.read(ctx, client, f)
		if err != nil || answer.Link == nil {
			return answer, err
		}
		large := c.large.learn(f.family, answer.Link)
		if paid || !large {
			return answer, nil
		}
		// It is read again after paying, so that a waiting load holds no memory.
	}
}

func (c *Cache) read(ctx context.Context, client string, f *flight) (linkview.Answer, error) {
	leave, err := c.slots.Enter(ctx, client, 1)
	if err != nil {
		return linkview.Answer{}, ErrBusy
	}
	defer leave()
	if f.reach != Confirmed {
		return c.config.ResolveLocal(ctx, link.Spellings(f.requested)...)
	}
	return c.config.Resolve(ctx, c.prefixesToCheck(f.requested), link.Spellings(f.requested)...)
}

// finish caches a flight's result, unless the link changed meanwhile. A failure leaves a stale link in place.
func (c *Cache) finish(f *flight, life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flightCount--
	if !slices.Contains(c.flights[f.family], f) {
		return
	}
	removeFromFamily(c.flights, f.family, f)
	if f.err != nil {
		return
	}
	if f.link == nil && f.reach == Sparing {
		again := c.sight(f.requested)
		if !again {
			return
		}
	}
	// A slow load must not replace a newer version.
	if e := c.peek(f.requested); e != nil && e.link != nil && f.link != nil &&
		e.link.Key == f.link.Key && e.link.rank.Beats(f.link.rank) {
		f.link = e.link
	}
	unconfirmed := f.link == nil && f.reach != Confirmed
	noForwardingPrefix := f.noForwardingPrefix && f.lastForwarder == c.lastForwarder.Load()
	c.putEntry(&entry{requested: f.requested, family: f.family, link: f.link, unconfirmed: unconfirmed, noForwardingPrefix: noForwardingPrefix}, life)
}

func (c *Cache) report(f *flight) {
	result := found
	refusal := problem.As(f.err)
	switch {
	case errors.Is(f.err, ErrBusy), refusal != nil && refusal.Status == http.StatusTooManyRequests:
		result = shed
	case f.err != nil:
		result = failed
		c.metrics.failureLog.Do(func() { c.config.Logger.Warn("cannot look a link up", "error", f.err) })
	case f.link == nil:
		result = absent
	}
	c.metrics.loads.WithLabelValues(result).Inc()
}
