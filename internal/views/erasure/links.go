package erasure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/giveway"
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
	concurrentSeals = 64
	// maxFound bounds the sequences that wait in memory to be removed, to 8 MiB.
	maxFound = 1 << 20
	// storePatience keeps a link store that is far behind from holding up the sealing of later erasures.
	storePatience = time.Minute
)

// Run seals, and erases from the link and control logs, until ctx ends. A projector must be filling store,
// which drops a link's earlier rows when it takes the tombstone.
func (e *Eraser) Run(ctx context.Context, store linkstore.Store) {
	var scrubbed eventlog.Place // Not stored: a start scrubs once more, in the background.
	for retry.Tick(ctx, LookEvery) {
		e.Do(ctx, control.PersonNoted, e.extendRetiredLogs)
		e.Do(ctx, control.PersonErased, e.erasePeople)
		e.Do(ctx, control.Sealed, func(ctx context.Context, due Due) error { return e.seal(ctx, due, store) })
		justErased := e.Do(ctx, control.LinksErased, func(ctx context.Context, due Due) error { return e.eraseLinks(ctx, due, store) })
		confirmed := e.Confirmed(control.LinksErased).End()
		if len(justErased) > 0 { // That step ends with a scrub.
			scrubbed = confirmed
		}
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
	if err := errors.Join(err, e.eraseWebhooks(ctx, due)); err != nil {
		return err
	}
	return e.scrub(ctx, store)
}

// scrub removes the last copies of deleted rows, in a store's file or its replicas, once the store has
// every tombstone that this region holds.
func (e *Eraser) scrub(ctx context.Context, store linkstore.Store) error {
	scrubber, ok := store.(interface{ Scrub(context.Context) error })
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
	return scrubber.Scrub(ctx)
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
	if len(due.owners()) > 0 {
		err = e.extendRetiredLogs(ctx, due)
	}
	for _, origin := range e.Mesh.Origins {
		if origin.Hosted {
			linksErr := e.sealLinks(ctx, due, origin, store)
			clicksErr := e.copyClicks(ctx, due, origin)
			err = errors.Join(err, linksErr, clicksErr)
		}
	}
	return err
}

// linkScan is what has been found in a link log, up to a sequence.
type linkScan struct {
	through uint64
	// found are the covered events that hold content. Each one's link has its tombstone.
	found []uint64
	// moved are the handovers that the scan knew of. They decide which events are covered.
	moved movedLinks
}

// resumeLinks finds where to go on in an origin's log, and its end. It starts again if a link has changed
// hands since the kept scan, since that changes which earlier events are covered.
func (e *Eraser) resumeLinks(ctx context.Context, due Due, origin *mesh.Origin) (linkScan, eventlog.HeadInfo, error) {
	end, err := head(ctx, origin, eventlog.Links)
	if err != nil {
		return linkScan{}, end, err
	}
	moved, err := e.movedIn(ctx, due, origin, end)
	if err != nil {
		return linkScan{}, end, err
	}
	scan := e.links.take(origin, due, end.Epoch)
	if !maps.Equal(scan.moved, moved) {
		scan = linkScan{moved: moved}
	}
	return scan, end, nil
}

// sealLinks gives every covered link of an origin its tombstone.
func (e *Eraser) sealLinks(ctx context.Context, due Due, origin *mesh.Origin, store linkstore.Store) error {
	// A repeat after a failure goes on from where that left off.
	scan, end, err := e.resumeLinks(ctx, due, origin)
	if err != nil {
		return err
	}
	err = e.sealAfter(ctx, due.targets(Owners{scan.moved}), origin, store, scan.through, end.Sequence, func(found []uint64, through uint64) error {
		if len(scan.found) < maxFound {
			scan.through = through
			scan.found = append(scan.found, found...)
		}
		return nil
	})
	e.links.keep(origin, due, end.Epoch, scan)
	return err
}

// removeLinks removes the covered events from an origin's log. It seals those that it has to read
// first, to catch a link that was being created during the sealing.
func (e *Eraser) removeLinks(ctx context.Context, due Due, origin *mesh.Origin, store linkstore.Store) error {
	scan, end, err := e.resumeLinks(ctx, due, origin)
	if err != nil {
		return err
	}
	waiting := scan.found
	err = e.sealAfter(ctx, due.targets(Owners{scan.moved}), origin, store, scan.through, end.Sequence, func(found []uint64, _ uint64) error {
		waiting = append(waiting, found...)
		if len(waiting) < maxFound {
			return nil
		}
		full := waiting
		waiting = nil
		return removeSealed(ctx, origin, store, full)
	})
	if err != nil {
		return err
	}
	if err := removeSealed(ctx, origin, store, waiting); err != nil {
		return err
	}
	// The scrub that follows fails for as long as a replica is away. Its repeats need not read the log again.
	e.links.keep(origin, due, end.Epoch, linkScan{through: end.Sequence, moved: scan.moved})
	return nil
}

// removeSealed removes events from the log once the store has their links' tombstones.
func removeSealed(ctx context.Context, origin *mesh.Origin, store linkstore.Store, sequences []uint64) error {
	tombstones, err := head(ctx, origin, eventlog.Links)
	if err != nil {
		return err
	}
	if err := awaitStored(ctx, store, origin, tombstones.Sequence); err != nil {
		return err
	}
	return eventlog.Remove(ctx, origin, eventlog.Links, sequences)
}

// sealAfter reads the events in (after, through] a batch at a time, and seals the covered links that
// they create. Then it gives sealed the batch's covered events that hold content, and its last sequence.
func (e *Eraser) sealAfter(ctx context.Context, targets targets, origin *mesh.Origin, store linkstore.Store, after, through uint64,
	sealed func(found []uint64, last uint64) error,
) error {
	var loop giveway.Loop
	return eventlog.Read(ctx, e.Logger, origin, eventlog.Links, after, through, func(batch []eventlog.Message) error {
		var found []uint64
		var created []*pb.LinkKey
		for _, message := range batch {
			loop.Step(ctx)
			event, err := link.Decode(message.Data)
			if err == nil {
				err = link.CheckReader(event.GetMinReader())
			}
			if err != nil {
				return err
			}
			if link.IsUse(event) || link.Erased(event) || !targets.cover(event.GetKey(), event.GetOwner()) {
				continue
			}
			found = append(found, message.Sequence)
			if event.GetVersion() == 1 {
				created = append(created, event.GetKey())
			}
		}
		if err := sealEach(ctx, origin, store, created); err != nil {
			return err
		}
		return sealed(found, batch[len(batch)-1].Sequence)
	})
}

func sealEach(ctx context.Context, origin *mesh.Origin, store linkstore.Store, keys []*pb.LinkKey) error {
	sealing, ctx := errgroup.WithContext(ctx)
	sealing.SetLimit(concurrentSeals)
	for _, key := range keys {
		sealing.Go(func() error {
			if linkstore.HasTombstone(ctx, store, key) {
				return nil
			}
			_, err := rpc.Send(ctx, origin, &pb.Command{Actor: rpc.Itself(), Bulk: true, Action: &pb.Command_SealLink{SealLink: key}})
			return err
		})
	}
	return sealing.Wait()
}
