package erasure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

const (
	// settle lets the edges send the last clicks from before the erasure.
	settle          = time.Second
	concurrentSeals = 32
	// storePatience keeps a link store that is far behind from holding up the sealing of later erasures.
	storePatience = time.Minute
)

// Run seals, and erases from the link logs, until ctx ends. A projector must be filling store,
// which drops a link's earlier rows when it takes the tombstone.
func (e *Eraser) Run(ctx context.Context, store linkstore.Store) {
	var scrubbed eventlog.Place // Not stored, since one scrub at each start costs little.
	for retry.Pause(ctx, LookEvery) {
		e.Do(ctx, control.Sealed, func(ctx context.Context, due Due) error { return e.seal(ctx, due, store) })
		e.Do(ctx, control.LinksErased, func(ctx context.Context, due Due) error { return e.eraseLinks(ctx, due, store) })
		confirmed := e.Confirmed(control.LinksErased).End()
		if confirmed == scrubbed {
			continue
		}
		if err := e.scrub(ctx, store); err != nil {
			e.BackOff(ctx, control.LinksErased, err)
			continue
		}
		scrubbed = confirmed
	}
}

func (e *Eraser) eraseLinks(ctx context.Context, due Due, store linkstore.Store) (err error) {
	for _, origin := range e.Mesh.Origins {
		err = errors.Join(err, e.removeLinks(ctx, due, origin, store))
	}
	if err != nil {
		return err
	}
	return e.scrub(ctx, store)
}

// scrub overwrites deleted rows in a store's file, once it has every tombstone that this region holds.
func (e *Eraser) scrub(ctx context.Context, store linkstore.Store) error {
	file, ok := store.(interface{ Scrub(context.Context) error })
	if !ok {
		return nil
	}
	for _, origin := range e.Mesh.Origins {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		if err := awaitStored(ctx, store, origin, head.Sequence); err != nil {
			return err
		}
	}
	return file.Scrub(ctx)
}

func awaitStored(ctx context.Context, store linkstore.Store, origin *mesh.Origin, sequence uint64) error {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	for {
		checkpoints, err := store.Checkpoints(ctx)
		if err != nil || checkpoints[origin.ID].Sequence >= sequence {
			return err
		}
		if !retry.Pause(ctx, 100*time.Millisecond) {
			return fmt.Errorf("the link store has yet to catch up with region %s", origin.Name)
		}
	}
}

func (e *Eraser) seal(ctx context.Context, due Due, store linkstore.Store) (err error) {
	retry.Pause(ctx, settle)
	for _, origin := range e.Mesh.Origins {
		if origin.Hosted {
			_, linksErr := e.sealLinks(ctx, due, origin, store)
			err = errors.Join(err, linksErr, e.copyClicks(ctx, due, origin))
		}
	}
	return err
}

// sealLinks gives every covered link of an origin its tombstone, and says how far it has read.
func (e *Eraser) sealLinks(ctx context.Context, due Due, origin *mesh.Origin, store linkstore.Store) (uint64, error) {
	through, err := head(ctx, origin, eventlog.Links)
	if err != nil {
		return 0, err
	}
	return through, e.eachCovered(ctx, due, origin, through, func(_ []uint64, events []*pb.LinkEvent) error {
		var sealing errgroup.Group
		sealing.SetLimit(concurrentSeals)
		for _, event := range events {
			if event.GetVersion() == 1 {
				sealing.Go(func() error {
					if linkstore.HasTombstone(ctx, store, event.GetKey()) {
						return nil
					}
					_, err := rpc.Send(ctx, origin, &pb.Command{Actor: rpc.Itself(), Action: &pb.Command_SealLink{SealLink: event.GetKey()}})
					return err
				})
			}
		}
		return sealing.Wait()
	})
}

// removeLinks removes the covered events from an origin's log, once the store has their tombstones.
// It first seals again, to catch a link that was being created during the first sealing.
func (e *Eraser) removeLinks(ctx context.Context, due Due, origin *mesh.Origin, store linkstore.Store) error {
	sealed, err := e.sealLinks(ctx, due, origin, store)
	if err != nil {
		return err
	}
	tombstones, err := head(ctx, origin, eventlog.Links)
	if err != nil {
		return err
	}
	if err := awaitStored(ctx, store, origin, tombstones); err != nil {
		return err
	}
	return e.eachCovered(ctx, due, origin, sealed, func(sequences []uint64, _ []*pb.LinkEvent) error {
		return eventlog.Remove(ctx, origin, eventlog.Links, sequences)
	})
}

// eachCovered visits the covered events that still hold content, a batch at a time.
func (e *Eraser) eachCovered(ctx context.Context, due Due, origin *mesh.Origin, through uint64, visit func([]uint64, []*pb.LinkEvent) error) error {
	return eventlog.Read(ctx, e.Logger, origin, eventlog.Links, 0, through, func(batch []eventlog.Message) error {
		var sequences []uint64
		var events []*pb.LinkEvent
		for _, message := range batch {
			event, err := link.Decode(message.Data)
			if err == nil {
				err = link.CheckReader(event.GetMinReader())
			}
			if err != nil {
				return err
			}
			if !link.IsUse(event) && !link.Erased(event) && due.covers(event.GetKey(), event.GetOwner()) {
				sequences = append(sequences, message.Sequence)
				events = append(events, event)
			}
		}
		if len(events) == 0 {
			return nil
		}
		return visit(sequences, events)
	})
}
