// Package projector folds every origin's link log into the region's link store. Storing an event
// twice changes nothing, so it resumes from its checkpoint after a crash, and several can run at once.
package projector

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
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
	pb "waypost/proto"
)

// pace lets events pile up between two writes, since each write costs a sync however small it is.
// Lookups are not delayed: they find recent events in the tail.
var pace = eventlog.Pace{Least: 250 * time.Millisecond, Full: 1000}

// tombstoneRest is less than the 5 s after which a tail takes the store to have stalled.
const tombstoneRest = 3 * time.Second

var errLostWrites = errors.New("the link store's checkpoint has gone back")

// Config describes a projector.
type Config struct {
	Mesh  *mesh.Mesh
	Store linkstore.Store
	// Erasures, if set, makes the projector erase links from the logs and the store.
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
	for _, cursor := range eventlog.NewCursors(p.config.Mesh, eventlog.Links) {
		stopped := p.stopped.WithLabelValues(cursor.Origin.Name)
		stopped.Set(0)
		following.Go(func() { p.measureLag(ctx, cursor) })
		following.Go(func() {
			if err := erasure.Paced(p.follower(cursor), tombstoneRest).Run(ctx); err != nil {
				p.config.Logger.Error("the projector has stopped", "error", err)
				stopped.Set(1)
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

func (p *Projector) follower(cursor *eventlog.Cursor) eventlog.Follower[*pb.LinkEvent] {
	storePace := pace
	if batcher, ok := p.config.Store.(linkstore.Batcher); ok {
		storePace.Full = batcher.BatchEvents()
	}
	return eventlog.Follower[*pb.LinkEvent]{
		Cursor: cursor, Logger: p.config.Logger, Mismatch: linkstore.ErrOtherLog, Pace: storePace, Decode: decode,
		Stored: func(ctx context.Context) (eventlog.Place, error) {
			checkpoints, err := p.config.Store.Checkpoints(ctx)
			return checkpoints[cursor.Origin.ID], err
		},
		Apply: func(ctx context.Context, entries []eventlog.Entry[*pb.LinkEvent]) error {
			return p.write(ctx, cursor, entries)
		},
		Check: func(ctx context.Context) error {
			if err := p.checkNothingLost(ctx, cursor); !errors.Is(err, errLostWrites) {
				return nil // The next write reports an outage.
			}
			p.config.Logger.Warn("the link store has lost writes that it acknowledged, which are now repeated", "origin", cursor.Origin.Name)
			return eventlog.ErrResume
		},
	}
}

func decode(message eventlog.Message) (*pb.LinkEvent, error) {
	event, err := link.Decode(message.Data)
	if err != nil {
		return nil, err
	}
	return event, link.CheckReader(event.GetMinReader())
}

// write retries until ctx ends. If the store has lost writes, the follower's Check ends it.
func (p *Projector) write(ctx context.Context, cursor *eventlog.Cursor, entries []eventlog.Entry[*pb.LinkEvent]) error {
	rows := rowsByOwner(entries)
	checkpoint := linkstore.Checkpoint{Origin: cursor.Origin.ID, Place: entries[len(entries)-1].Place()}
	retry.Forever(ctx, p.config.Logger, "write to the link store", func() error {
		if err := p.checkNothingLost(ctx, cursor); err != nil {
			return err
		}
		return p.config.Store.Put(ctx, rows, checkpoint)
	})
	return ctx.Err()
}

// rowsByOwner puts each owner's rows together, so that erasing one owner changes fewer pages of a store's file.
// A tombstone erases only the rows that are stored before it. So tombstones go last, or one could come before
// the rows from when its link had another owner.
func rowsByOwner(entries []eventlog.Entry[*pb.LinkEvent]) []linkstore.Row {
	byOwner := map[string][]linkstore.Row{}
	var tombstones []linkstore.Row
	for _, entry := range entries {
		rows := linkstore.RowsOf(entry.Event, entry.Data)
		if link.Erased(entry.Event) {
			tombstones = append(tombstones, rows...)
			continue
		}
		owner := entry.Event.GetOwner()
		byOwner[owner] = append(byOwner[owner], rows...)
	}
	var ordered []linkstore.Row
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		ordered = append(ordered, byOwner[owner]...)
	}
	return append(ordered, tombstones...)
}

// checkNothingLost notices a checkpoint that has gone back, as Cassandra's does when it crashes between
// two syncs. Writing on would leave a permanent hole below the next checkpoint.
func (p *Projector) checkNothingLost(ctx context.Context, cursor *eventlog.Cursor) error {
	written := cursor.Sequence()
	checkpoints, err := p.config.Store.Checkpoints(ctx)
	if err == nil && checkpoints[cursor.Origin.ID].Sequence < written {
		return errLostWrites
	}
	return err
}

func (p *Projector) measureLag(ctx context.Context, cursor *eventlog.Cursor) {
	origin := cursor.Origin
	for retry.Pause(ctx, 500*time.Millisecond) {
		sequence := cursor.Sequence()
		p.applied.WithLabelValues(origin.Name).Set(float64(sequence))
		if head, err := eventlog.LocalHead(ctx, origin, eventlog.Links); err == nil {
			p.lag.WithLabelValues(origin.Name).Set(float64(max(head.Sequence, sequence) - sequence))
		}
	}
}
