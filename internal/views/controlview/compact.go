package controlview

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"waypost/internal/base/giveway"
	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	// A snapshot is renewed when the logs have grown by leastGrowth events, and by one for each
	// growthShare that it holds. So a start replays little, and an event's share of the work is fixed.
	leastGrowth = 10_000
	growthShare = 16

	lookEvery       = 2 * time.Second
	pauseAfterError = time.Minute
	renewTimeout    = 30 * time.Minute
)

// KeepSnapshot renews the region's snapshot as the logs grow, until ctx ends. Several processes may run it.
func (v *View) KeepSnapshot(ctx context.Context) error {
	// The random part makes it rare for two processes to do the same work.
	for retry.Pause(ctx, lookEvery/2+rand.N(lookEvery)) {
		if v.Ready() != nil || !v.snapshotIsDue(ctx) {
			continue
		}
		err := v.renewSnapshot(ctx)
		if err != nil && ctx.Err() == nil {
			v.logger.Warn("could not save the control snapshot, so starts may be slower", "error", err)
			retry.Pause(ctx, pauseAfterError)
		}
	}
	return ctx.Err()
}

// DropSnapshot removes the region's snapshot with all its files, after an erasure. KeepSnapshot makes the next from the logs.
func (v *View) DropSnapshot(ctx context.Context) error {
	err := v.bucket.purge(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

func (v *View) snapshotIsDue(ctx context.Context) bool {
	if v.foundUnusable.Load() {
		return true
	}
	if v.eventsAfter(manifest{}) < leastGrowth {
		return false
	}
	stored, _, err := v.bucket.manifest(ctx)
	if err != nil {
		return errors.Is(err, errUnusable)
	}
	return v.eventsAfter(stored) >= max(leastGrowth, stored.Events/growthShare)
}

func (v *View) eventsAfter(m manifest) (events int) {
	for _, cursor := range v.Cursors {
		events += max(0, int(cursor.Sequence())-int(m.Places[cursor.Origin.ID].Sequence))
	}
	return events
}

func (v *View) renewSnapshot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	old, revision, err := v.bucket.load(ctx)
	if err != nil && !errors.Is(err, errUnusable) {
		return err
	}
	next, err := v.compact(ctx, old)
	if err != nil {
		return err
	}
	return v.saveSnapshot(ctx, next, revision)
}

// saveSnapshot drops next again if someone was erased while it was being made, since that erasure can have
// dropped the region's snapshot already.
func (v *View) saveSnapshot(ctx context.Context, next snapshot, replaces uint64) error {
	if err := v.bucket.save(ctx, next, replaces); err != nil {
		return err
	}
	_ = v.Cursors.Sync(ctx) // If it fails, what the state has had must do.
	if len(v.PersonErasures()) > next.erasedPeople {
		return v.DropSnapshot(ctx)
	}
	v.foundUnusable.Store(false)
	v.logger.Info("saved the control snapshot", "events", next.Events)
	return nil
}

// compact makes the snapshot that follows old. It folds a state of its own rather than lock the one
// that serves, and so never saves what a process remembers of a log that has been replaced since.
func (v *View) compact(ctx context.Context, old snapshot) (snapshot, error) {
	ends := map[uint32]uint64{}
	for _, origin := range v.mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Control)
		if err != nil {
			return snapshot{}, err
		}
		ends[origin.ID] = head.Sequence
	}
	state := control.New(v.root, v.mesh.DefaultHome().ID)
	state.Expect(old.Events)
	places, err := v.replay(ctx, old, ends, state.Apply)
	if err != nil {
		return snapshot{}, err
	}

	next := snapshot{manifest: manifest{Places: places, MinReader: old.MinReader}, erasedPeople: len(state.PersonErasures())}
	var encodeErr error
	placesAgain, err := v.replay(ctx, old, ends, func(event *pb.ControlEvent) {
		next.MinReader = max(next.MinReader, event.GetMinReader())
		if needed := state.Needed(event); needed != nil {
			data, err := proto.Marshal(needed)
			encodeErr = errors.Join(encodeErr, err)
			next.add(data)
		}
	})
	if err == nil && !maps.Equal(places, placesAgain) {
		err = errors.New("a control log was replaced meanwhile")
	}
	// Checked again, since the rest must have come from the logs that old came from.
	return next, errors.Join(err, encodeErr, old.checkLogs(ctx, v.mesh))
}

// replay visits a snapshot's events, and then those of each log up to its end. It gives the places reached.
func (v *View) replay(ctx context.Context, from snapshot, ends map[uint32]uint64, visit func(*pb.ControlEvent)) (map[uint32]eventlog.Place, error) {
	var loop giveway.Loop
	err := from.each(ctx, func(events []*pb.ControlEvent) {
		for _, event := range events {
			visit(event)
		}
		loop.Step(ctx)
	})
	if err != nil {
		return nil, err
	}
	places := map[uint32]eventlog.Place{}
	maps.Copy(places, from.Places)
	for _, origin := range v.mesh.Origins {
		err := eventlog.Read(ctx, v.logger, origin, eventlog.Control, places[origin.ID].Sequence, ends[origin.ID], func(messages []eventlog.Message) error {
			for _, message := range messages {
				event, err := decode(message)
				if err != nil {
					return err
				}
				visit(event)
			}
			places[origin.ID] = messages[len(messages)-1].Place()
			loop.Step(ctx)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return places, nil
}
