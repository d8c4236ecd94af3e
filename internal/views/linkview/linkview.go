// Package linkview is the current state of links: the link store plus the tail of events that the
// store may not have yet. So a lagging store never revives a deleted link or hides a new one.
package linkview

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

const (
	defaultTailBytes = 64 << 20
	// The store's checkpoints are read every pruneEvery while anything may be waiting for them to move, and
	// otherwise every calmPruneEvery, since each process of a region reads them.
	pruneEvery     = 250 * time.Millisecond
	calmPruneEvery = time.Second
	// keepStored is the least tailLife. It is longer than a visit's lookup, which then need not read the store twice.
	keepStored = 5 * time.Second
)

// Config describes a view.
type Config struct {
	Mesh   *mesh.Mesh
	Store  linkstore.Store
	Secret secret.Root
	// HomeOf gives the region that decides a domain's codes. Nil means the default domain's home for all.
	HomeOf func(domain string) uint32
	// Tier can be nil.
	Tier Tier
	// TailBytes bounds the tail; zero means 64 MiB.
	TailBytes int
	Logger    *slog.Logger
	Metrics   prometheus.Registerer
}

// View follows every origin's link log. It is safe for concurrent use.
type View struct {
	// Cursors pass an event only after the subscribers have had it.
	Cursors eventlog.Cursors

	mesh        *mesh.Mesh
	current     atomic.Pointer[linkstore.Store]
	switching   sync.Mutex // Keeps one store's checkpoints from pruning the tail of another.
	codec       snowflake.Codec
	logger      *slog.Logger
	tail        *tail
	tier        Tier
	homeOf      func(string) uint32
	subscribers []func(*pb.LinkEvent)
	caughtUp    atomic.Bool
	storeReads  *prometheus.CounterVec
}

// New makes a view that answers once Run has caught up.
func New(config Config) *View {
	v := &View{
		Cursors: eventlog.NewCursors(config.Mesh, eventlog.Links),
		mesh:    config.Mesh,
		codec:   snowflake.NewCodec(config.Secret.Key(secret.Codes)),
		logger:  config.Logger,
		tier:    config.Tier,
		homeOf:  config.HomeOf,
		tail:    newTail(cmp.Or(config.TailBytes, defaultTailBytes)),
	}
	v.current.Store(&config.Store)
	v.register(config.Metrics)
	return v
}

// Subscribe has changed called with each change of a link, once lookups see it. It must come before Run.
// Calls for different origins can be concurrent, and must be quick. The event can be too new for
// this build (link.CheckReader), and can rank below one that came earlier (link.Apply).
func (v *View) Subscribe(changed func(*pb.LinkEvent)) { v.subscribers = append(v.subscribers, changed) }

// Run follows the logs until ctx ends.
func (v *View) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, cursor := range v.Cursors {
		group.Go(func() error { return cursor.Heartbeat(ctx) })
		group.Go(func() error { return v.follower(cursor).Run(ctx) })
	}
	group.Go(func() error { return v.keepPruned(ctx) })
	group.Go(func() error { return v.becomeReady(ctx) })
	return group.Wait()
}

// follower fills the tail from the store's checkpoint on. Its Apply never fails, so it resumes only at the start.
func (v *View) follower(cursor *eventlog.Cursor) eventlog.Follower[*pb.LinkEvent] {
	origin := cursor.Origin
	return eventlog.Follower[*pb.LinkEvent]{
		Cursor: cursor, Logger: v.logger, Mismatch: linkstore.ErrOtherLog,
		Stored: func(ctx context.Context) (eventlog.Place, error) {
			checkpoints, err := v.store().Checkpoints(ctx)
			v.tail.begin(origin.ID, checkpoints[origin.ID].Sequence)
			return checkpoints[origin.ID], err
		},
		// A damaged event becomes nil instead of stopping the view, whose cached links must keep changing.
		Decode: func(message eventlog.Message) (*pb.LinkEvent, error) {
			event, err := link.Decode(message.Data)
			if err != nil {
				v.logger.Error("cannot read an event, so uncached links are unavailable",
					"origin", origin.Name, "sequence", message.Sequence, "error", err)
			}
			return event, nil
		},
		Apply: func(ctx context.Context, entries []eventlog.Entry[*pb.LinkEvent]) error {
			v.apply(ctx, origin, entries)
			return nil
		},
	}
}

func (v *View) apply(ctx context.Context, origin *mesh.Origin, entries []eventlog.Entry[*pb.LinkEvent]) {
	for _, entry := range entries {
		if entry.Event == nil {
			v.tail.skip(origin.ID, entry.Sequence)
			continue
		}
		if !origin.Hosted {
			v.awaitRoom(ctx, origin.ID)
		}
		v.tail.add(origin.ID, tailEvent{
			sequence: entry.Sequence, arrived: time.Now(),
			author: entry.Event.GetActor().GetOwner(), rows: linkstore.RowsOf(entry.Event, entry.Data),
		})
		if link.IsUse(entry.Event) {
			continue
		}
		for _, changed := range v.subscribers {
			changed(entry.Event)
		}
	}
}

func (v *View) becomeReady(ctx context.Context) error {
	if err := v.Cursors.CatchUp(ctx); err != nil {
		return err
	}
	// A new or rebuilt store can be further behind than the tail reaches.
	for {
		if _, whole := v.tail.state(); whole {
			v.caughtUp.Store(true)
			return nil
		}
		if !retry.Pause(ctx, pruneEvery) {
			return ctx.Err()
		}
	}
}

func (v *View) keepPruned(ctx context.Context) error {
	var calmUntil time.Time
	// This runs even while the tail is empty, to notice a checkpoint that has gone back.
	for retry.Tick(ctx, pruneEvery) {
		now := time.Now()
		if now.Before(calmUntil) && v.tail.isCalm() {
			continue
		}
		// While the store is away the tail grows, and the projector reports the outage.
		if err := v.prune(ctx); err == nil {
			calmUntil = now.Add(calmPruneEvery - pruneEvery/2) // Half a tick early, so that jitter cannot skip the next.
		}
	}
	return ctx.Err()
}

func (v *View) prune(ctx context.Context) error {
	v.switching.Lock()
	defer v.switching.Unlock()
	checkpoints, err := v.store().Checkpoints(ctx)
	if err == nil {
		v.tail.prune(checkpoints, time.Now().Add(-v.tailLife()))
	}
	return err
}

// tailLife is how long an event stays in the tail even though the store has it.
func (v *View) tailLife() time.Duration {
	keep := keepStored
	if store, ok := v.store().(linkstore.LateSyncer); ok {
		keep += store.SyncPeriod()
	}
	if v.tier != nil {
		keep += v.tier.Life() // A shared value counts only as far back as the tail reaches.
	}
	return keep
}

// Ready is nil once the view has caught up with this region's copies of the logs. An outage does
// not undo that, since a process with a warm cache should keep its traffic.
func (v *View) Ready() error {
	if !v.caughtUp.Load() {
		return errors.New("catching up with the link log, or waiting for the link store to")
	}
	return nil
}
