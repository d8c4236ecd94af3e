package cache

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"waypost/edge/internal/target"
	"waypost/internal/domain/link"
)

const (
	// maxLoads run at once, and the rest of maxFlights wait their turn.
	maxLoads    = 128
	maxFlights  = 1024
	loadTimeout = 1800 * time.Millisecond
	logEvery    = 10 * time.Second
)

// ErrBusy means that a load was shed.
var ErrBusy = errors.New("too many links are being looked up at once")

// flight is a load in progress, shared by all visitors who ask for the same spelling.
type flight struct {
	requested, family link.Key
	done              chan struct{}
	link              *Link
	err               error
}

// Load finds the answer that Get did not have.
func (c *Cache) Load(requested link.Key, now time.Time) (*Link, error) {
	if len(target.Spellings(requested)) == 0 {
		return nil, nil
	}
	family := target.Family(requested)
	c.mu.Lock()
	// Another load may have finished since the miss.
	if e := c.peek(requested); e != nil && e.usable(now) {
		c.mu.Unlock()
		return e.link, nil
	}
	f := c.join(requested, family)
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
		c.join(e.requested, e.family)
		c.mu.Unlock()
	}
}

// join finds or starts the flight for a spelling, or returns nil if there are too many. The caller holds mu.
func (c *Cache) join(requested, family link.Key) *flight {
	for _, f := range c.flights[family] {
		if f.requested == requested {
			c.metrics.coalesced.Inc()
			return f
		}
	}
	if c.flightCount == maxFlights {
		c.metrics.loads.WithLabelValues(shed).Inc()
		return nil
	}
	f := &flight{requested: requested, family: family, done: make(chan struct{})}
	c.flights[family] = append(c.flights[family], f)
	c.flightCount++
	c.loading.Go(func() {
		defer close(f.done)
		var life time.Duration
		f.link, life, f.err = c.resolve(requested)
		c.report(f)
		c.finish(f, life)
	})
	return f
}

func (c *Cache) resolve(requested link.Key) (found *Link, life time.Duration, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.config.Logger.Error("panic while looking a link up", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	// Not a visitor's context: the load serves all who join it.
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, 0, ErrBusy
	}
	answer, err := c.config.Resolve(ctx, target.Spellings(requested)...)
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
	// A slow load must not replace a newer version.
	if e := c.peek(f.requested); e != nil && e.link != nil && f.link != nil &&
		e.link.Key == f.link.Key && e.link.rank.Beats(f.link.rank) {
		f.link = e.link
	}
	c.put(f.requested, f.family, f.link, life)
}

func (c *Cache) report(f *flight) {
	result := found
	switch {
	case errors.Is(f.err, ErrBusy):
		result = shed
	case f.err != nil:
		result = failed
		c.metrics.failureLog.Do(func() { c.config.Logger.Warn("cannot look a link up", "error", f.err) })
	case f.link == nil:
		result = absent
	}
	c.metrics.loads.WithLabelValues(result).Inc()
}
