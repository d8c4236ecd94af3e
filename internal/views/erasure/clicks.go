package erasure

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// A click batch holds many links' clicks, so it cannot just be removed. It is appended again without
// the erased detail and under the same name, which every store counts once. Then the first one goes.

func (d Due) inBatch(batch *pb.ClickBatch) bool {
	return slices.ContainsFunc(batch.GetDetails(), func(row *pb.Detail) bool { return d.covers(row.GetKey(), row.GetOwner()) })
}

func (e *Eraser) copyClicks(ctx context.Context, due Due, origin *mesh.Origin) error {
	through, err := head(ctx, origin, eventlog.Clicks)
	if err != nil {
		return err
	}
	return e.eachBatch(ctx, origin, through, func(sequence uint64, batch *pb.ClickBatch) error {
		if !due.inBatch(batch) {
			return nil
		}
		// Every erasure counts here, or a copy could bring back what another has removed.
		batch.Details = slices.DeleteFunc(batch.Details, func(row *pb.Detail) bool {
			return e.Control.Erased(link.KeyOf(row.GetKey()), row.GetOwner())
		})
		clean, err := proto.Marshal(batch)
		if err != nil {
			return err
		}
		return eventlog.PublishClicks(ctx, origin, fmt.Sprint("clean-", due[0].ID, "-", sequence), clean)
	})
}

// RemoveClicks removes the batches with erased detail that have a clean copy, among those that are counted.
func (e *Eraser) RemoveClicks(ctx context.Context, due Due, origin *mesh.Origin, counted uint64) error {
	tainted := map[[2]uint64][]uint64{} // Bounded as the log is.
	return e.eachBatch(ctx, origin, counted, func(sequence uint64, batch *pb.ClickBatch) error {
		name := [2]uint64{batch.GetBootId(), batch.GetCounter()}
		if due.inBatch(batch) {
			tainted[name] = append(tainted[name], sequence)
		} else if replaced := tainted[name]; replaced != nil {
			delete(tainted, name)
			return eventlog.Remove(ctx, origin, eventlog.Clicks, replaced)
		}
		return nil
	})
}

func (e *Eraser) eachBatch(ctx context.Context, origin *mesh.Origin, through uint64, visit func(uint64, *pb.ClickBatch) error) error {
	// A read of a log that has emptied with age would wait for the next click.
	stream, err := origin.Copy.Stream(ctx, string(eventlog.Clicks))
	if err != nil || stream.CachedInfo().State.Msgs == 0 {
		return err
	}
	return eventlog.Read(ctx, e.Logger, origin, eventlog.Clicks, 0, through, func(messages []eventlog.Message) error {
		for _, message := range messages {
			batch := new(pb.ClickBatch)
			if proto.Unmarshal(message.Data, batch) != nil {
				continue // No store reads it either.
			}
			if err := link.CheckReader(batch.GetMinReader()); err != nil {
				return err
			}
			if err := visit(message.Sequence, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
