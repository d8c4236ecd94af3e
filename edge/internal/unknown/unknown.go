// Package unknown counts people's visits to codes that have no link, and leaves out scanners.
// It works off the request's path, and only after such a visit.
package unknown

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"waypost/edge/internal/scan"
	"waypost/internal/domain/link"
	"waypost/internal/logs/unknowncodes"
)

const (
	queueLength = 4096
	// A save rewrites the whole day, so the pause before the next one grows with the bytes written.
	minPause       = time.Second
	bytesPerSecond = 4 << 10
	retryPause     = 30 * time.Second
)

// Config describes a counter.
type Config struct {
	// Save is unknowncodes.Save.
	Save func(context.Context, unknowncodes.Day, unknowncodes.Change) (written int, err error)
	// MarkKey is the same at every edge.
	MarkKey [32]byte
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Counter is safe for concurrent use.
type Counter struct {
	config  Config
	queue   chan visit
	dropped prometheus.Counter
	// today is nil until the first visit.
	today atomic.Pointer[tally]
}

// New makes a counter.
func New(config Config) *Counter {
	dropped := promauto.With(config.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "waypost_edge_unknown_visits_dropped_total", Help: "Visits to unknown codes that were not counted, because too many were waiting.",
	})
	return &Counter{config: config, queue: make(chan visit, queueLength), dropped: dropped}
}

// Note takes a person's visit to a code without a link. It never waits, and does not retain code.
func (c *Counter) Note(domain string, code []byte, address netip.Addr, now time.Time) {
	if len(code) > maxRequestBytes {
		return
	}
	// Repeats and known scanners stop here, so that they cannot crowd people out of the queue.
	// The visit is built twice, since only the one that is queued needs the heap.
	t := c.today.Load()
	if t != nil && t.day == unknowncodes.DayOf(now) && t.ignores(visit{scan.ClientOf(address), link.Key{Domain: domain, Code: string(code)}}) {
		return
	}
	select {
	case c.queue <- visit{scan.ClientOf(address), link.Key{Domain: domain, Code: string(code)}}:
	default:
		c.dropped.Inc()
	}
}

// Run counts and saves until ctx ends. It then saves what is left.
func (c *Counter) Run(ctx context.Context) {
	saving := context.WithoutCancel(ctx) // A save has its own timeout, and one that is cut short is lost.
	pause := minPause
	var due <-chan time.Time
	for {
		select {
		case v := <-c.queue:
			c.add(saving, v)
		case <-due:
			due = nil
			pause = c.save(saving)
		case <-ctx.Done():
			for range len(c.queue) {
				c.add(saving, <-c.queue)
			}
			c.save(saving)
			return
		}
		if due == nil && c.today.Load().hasUnsaved() {
			due = time.After(pause)
		}
	}
}

func (c *Counter) add(ctx context.Context, v visit) {
	day := unknowncodes.DayOf(time.Now())
	if t := c.today.Load(); t == nil || t.day != day {
		c.save(ctx)
		c.today.Store(newTally(day, c.config.MarkKey))
	}
	c.today.Load().add(v)
}

// save returns how long the next one should wait.
func (c *Counter) save(ctx context.Context) (pause time.Duration) {
	t := c.today.Load()
	if t == nil || !t.hasUnsaved() {
		return minPause
	}
	written, err := c.config.Save(ctx, t.day, t.unsaved)
	if err == nil || errors.Is(err, unknowncodes.ErrUnconfirmed) {
		t.unsaved = noChange()
	}
	if err != nil {
		c.config.Logger.Warn("cannot save the counts of unknown codes", "error", err)
		return retryPause
	}
	return minPause + time.Duration(written)*time.Second/bytesPerSecond
}
