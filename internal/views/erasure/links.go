package erasure

import (
	"context"
	"errors"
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
)

// Run seals, and erases from the link logs, until ctx ends. A projector must be filling store,
// which drops a link's earlier rows when it takes the tombstone.
func (e *Eraser) Run(ctx context.Context, store linkstore.Store) {
	for retry.Pause(ctx, LookEvery) {
		e.Do(ctx, control.Sealed, func(ctx context.Context, due Due) error { return e.seal(ctx, due, store) })
		e.Do(ctx, control.LinksErased, func(ctx context.Context, due Due) (err error) {
			for _, origin := range e.Mesh.Origins {
				err = errors.Join(err, e.removeLinks(ctx, due, origin, store))
			}
			if file, scrubs := store.(interface{ Scrub(context.Context) error }); scrubs && err == nil {
				return file.Scrub(ctx)
			}
			return err
		})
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

// removeLinks seals once more, for a link whose creation was under way the first time.
func (e *Eraser) removeLinks(ctx context.Context, due Due, origin *mesh.Origin, store linkstore.Store) error {
	sealed, err := e.sealLinks(ctx, due, origin, store)
	if err != nil {
		return err
	}
	tombstones, err := head(ctx, origin, eventlog.Links)
	for err == nil {
		var checkpoints map[uint32]eventlog.Place
		if checkpoints, err = store.Checkpoints(ctx); err == nil && checkpoints[origin.ID].Sequence >= tombstones {
			return e.eachCovered(ctx, due, origin, sealed, func(sequences []uint64, _ []*pb.LinkEvent) error {
				return eventlog.Remove(ctx, origin, eventlog.Links, sequences)
			})
		}
		if !retry.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	return err
}

// eachCovered passes on the events with content, a batch at a time.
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
				sequences, events = append(sequences, message.Sequence), append(events, event)
			}
		}
		if len(events) == 0 {
			return nil
		}
		return visit(sequences, events)
	})
}
