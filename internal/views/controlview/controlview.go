// Package controlview follows every region's control log into a control.State, and checks keys against
// it. Each process holds one, and starts from a snapshot that the region shares.
package controlview

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

var errCatchingUp = errors.New("catching up with the control log")

// View is a control.State that follows the logs. It is safe for concurrent use.
type View struct {
	*control.State
	// Cursors pass an event only after the state and its watchers have had it.
	Cursors eventlog.Cursors

	mesh   *mesh.Mesh
	root   secret.Root
	logger *slog.Logger
	bucket bucket
	// foundUnusable is true from a start that had to pass over the snapshot until it is renewed.
	foundUnusable atomic.Bool

	mu      sync.RWMutex
	unready error
}

// New makes a view that answers once Run has caught up.
func New(m *mesh.Mesh, root secret.Root, logger *slog.Logger) *View {
	return &View{
		State:   control.New(root, m.DefaultHome().ID),
		Cursors: eventlog.NewCursors(m, eventlog.Control),
		mesh:    m,
		root:    root,
		logger:  logger,
		bucket:  bucket{mesh: m, key: root.Key(secret.ControlSnapshots)},
		unready: errCatchingUp,
	}
}

// Run follows the logs until ctx ends.
func (v *View) Run(ctx context.Context) error {
	places, err := v.restore(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, cursor := range v.Cursors {
		group.Go(func() error { return cursor.Heartbeat(ctx) })
		group.Go(func() error { return v.follow(ctx, cursor, places[cursor.Origin.ID]) })
	}
	group.Go(func() error {
		err := v.Cursors.CatchUp(ctx)
		v.mu.Lock()
		defer v.mu.Unlock()
		if err == nil && errors.Is(v.unready, errCatchingUp) {
			v.unready = nil
		}
		return err
	})
	return group.Wait()
}

// restore applies the region's snapshot if it is usable, and gives the places at which the logs go on.
func (v *View) restore(ctx context.Context) (map[uint32]eventlog.Place, error) {
	stored, _, err := v.bucket.load(ctx)
	if err != nil && ctx.Err() == nil {
		v.logger.Warn("reading the control logs from their start", "reason", err)
		v.foundUnusable.Store(errors.Is(err, errUnusable))
	}
	v.Expect(stored.Events)
	err = stored.each(ctx, func(events []*pb.ControlEvent) {
		for _, event := range events {
			v.Apply(event)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the control snapshot: %w", err)
	}
	return stored.Places, nil
}

// follow stops at an event that it cannot read, since that event could take a right away.
func (v *View) follow(ctx context.Context, cursor *eventlog.Cursor, place eventlog.Place) error {
	err := eventlog.Follower[*pb.ControlEvent]{
		Cursor: cursor, Logger: v.logger, Decode: decode,
		// It must never go back: a key that is applied again after it was forgotten would work for a while.
		Stored: func(context.Context) (eventlog.Place, error) { return place, nil },
		Apply: func(_ context.Context, entries []eventlog.Entry[*pb.ControlEvent]) error {
			for _, entry := range entries {
				v.Apply(entry.Event)
			}
			place = entries[len(entries)-1].Place()
			return nil
		},
	}.Run(ctx)
	if err != nil {
		v.logger.Error("stopped following the control log", "error", err)
		v.mu.Lock()
		v.unready = err
		v.mu.Unlock()
	}
	return ctx.Err()
}

func decode(message eventlog.Message) (*pb.ControlEvent, error) {
	event := new(pb.ControlEvent)
	if err := proto.Unmarshal(message.Data, event); err != nil {
		return nil, err
	}
	return event, link.CheckReader(event.GetMinReader())
}

// Ready is nil while the state can be trusted.
func (v *View) Ready() error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.unready
}
