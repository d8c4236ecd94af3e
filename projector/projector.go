// Package projector folds every origin's link log into the region's link store. Storing an event
// twice changes nothing, so it resumes from its checkpoint after a crash, and several can run at once.
package projector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/erasure"
	"waypost/internal/views/linkstore"
)

// gatherFor lets events pile up between two writes, since each costs a sync however small it is.
// Readers do not wait for it: they have the tail.
const gatherFor = 250 * time.Millisecond

// checkKeptEvery is how often an idle projector looks whether the store still has what it wrote.
const checkKeptEvery = 2 * time.Second

var errForgotten = errors.New("the link store's checkpoint has gone back")

// Config describes a projector.
type Config struct {
	Mesh  *mesh.Mesh
	Store linkstore.Store
	// Erasures, if set, has the role do its steps of each.
	Erasures *erasure.Eraser
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Projector fills one link store.
type Projector struct {
	config  Config
	failure atomic.Pointer[error]
	applied *prometheus.GaugeVec
	lag     *prometheus.GaugeVec
	stopped *prometheus.GaugeVec
}

// New makes a projector.
func New(config Config) *Projector {
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(config.Metrics).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"origin"})
	}
	return &Projector{
		config:  config,
		applied: gauge("waypost_projector_sequence", "The last event that the link store has."),
		lag:     gauge("waypost_projector_lag_events", "Events in this region's copy of the log that the link store lacks."),
		stopped: gauge("waypost_projector_stopped", "1 if the projector has stopped at an event that it cannot apply."),
	}
}

// Run projects until ctx ends. At an event that it cannot apply it stops following that origin and
// says so, in the log and through Ready, while the rest of the process goes on.
func (p *Projector) Run(ctx context.Context) error {
	var following sync.WaitGroup
	for _, origin := range p.config.Mesh.Origins {
		var stored atomic.Uint64
		p.stopped.WithLabelValues(origin.Name).Set(0)
		following.Go(func() { p.measureLag(ctx, origin, &stored) })
		following.Go(func() {
			if err := p.follow(ctx, origin, &stored); ctx.Err() == nil {
				p.config.Logger.Error("the projector has stopped", "error", err)
				p.stopped.WithLabelValues(origin.Name).Set(1)
				p.failure.Store(&err)
			}
		})
	}
	if p.config.Erasures != nil {
		following.Go(func() { p.config.Erasures.Run(ctx, p.config.Store) })
	}
	following.Wait()
	return ctx.Err()
}

// Ready is nil unless the projector has stopped.
func (p *Projector) Ready() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// follow begins again at the store's checkpoint whenever that has gone back, as Cassandra's does
// when it crashes between two syncs. Going on would leave a hole below the next checkpoint for good.
func (p *Projector) follow(ctx context.Context, origin *mesh.Origin, stored *atomic.Uint64) error {
	for {
		if err := p.followWhileKept(ctx, origin, stored); !errors.Is(err, errForgotten) {
			return err
		}
		p.config.Logger.Warn("the link store has lost writes that it acknowledged, which are now repeated", "origin", origin.Name)
	}
}

func (p *Projector) followWhileKept(ctx context.Context, origin *mesh.Origin, stored *atomic.Uint64) error {
	after, err := linkstore.Resume(ctx, p.config.Logger, p.config.Store, origin)
	if err != nil {
		return err
	}
	stored.Store(after)
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	checkKept := func() error {
		written := stored.Load()
		checkpoints, err := p.config.Store.Checkpoints(ctx)
		if err == nil && checkpoints[origin.ID].Sequence < written {
			stop(errForgotten)
			return errForgotten
		}
		return err
	}
	watching.Go(func() {
		for retry.Pause(ctx, checkKeptEvery) {
			_ = checkKept() // The next write reports an outage.
		}
	})
	err = eventlog.Follow(ctx, p.config.Logger, origin, eventlog.Links, after, func(batch []eventlog.Message) error {
		rows, through, unreadable := rowsOf(origin, batch)
		if len(rows) > 0 {
			if !retry.Forever(ctx, p.config.Logger, "write to the link store", func() error {
				if err := checkKept(); err != nil {
					return err
				}
				return p.config.Store.Put(ctx, rows, linkstore.CheckpointAt(origin.ID, through))
			}) {
				return ctx.Err()
			}
			stored.Store(through.Sequence)
		}
		if len(batch) < 1000 {
			retry.Pause(ctx, gatherFor)
		}
		return unreadable
	})
	return cmp.Or(context.Cause(ctx), err)
}

// rowsOf gives the rows of the events before the first one that cannot be applied.
func rowsOf(origin *mesh.Origin, batch []eventlog.Message) (rows []linkstore.Row, through eventlog.Message, err error) {
	for _, message := range batch {
		event, err := link.Decode(message.Data)
		if err == nil {
			err = link.CheckReader(event.GetMinReader())
		}
		if err != nil {
			return rows, through, fmt.Errorf("event %d of %s's link log: %w", message.Sequence, origin.Name, err)
		}
		rows, through = append(rows, linkstore.RowsOf(event, message.Data)...), message
	}
	return rows, through, nil
}

func (p *Projector) measureLag(ctx context.Context, origin *mesh.Origin, stored *atomic.Uint64) {
	for retry.Pause(ctx, 500*time.Millisecond) {
		sequence := stored.Load()
		p.applied.WithLabelValues(origin.Name).Set(float64(sequence))
		if head, err := eventlog.LocalHead(ctx, origin, eventlog.Links); err == nil {
			p.lag.WithLabelValues(origin.Name).Set(float64(max(head.Sequence, sequence) - sequence))
		}
	}
}
