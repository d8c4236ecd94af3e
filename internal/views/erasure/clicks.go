package erasure

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// A click batch holds many links' clicks, so it cannot just be removed. It is appended again without
// the erased detail and under the same name, which every store counts once. Then the first one goes.
// The tallies of variants count as detail here, since they hold names that the owner wrote.

// maxKeptBatches bounds a scan that stays in memory for a later step, which may run in another process.
const maxKeptBatches = 50_000

// clickScan is what has been found in a click log, up to a sequence. It is bounded as the log is.
type clickScan struct {
	through uint64
	// tainted are the batches with erased detail that have no clean copy yet, by name.
	tainted map[[2]uint64][]uint64
	// replaced are those that have one.
	replaced []uint64
}

// add takes the log's next batch, and reports whether it holds erased detail or an erased conversion.
func (s *clickScan) add(targets targets, sequence uint64, batch *pb.ClickBatch) bool {
	if s.tainted == nil {
		s.tainted = map[[2]uint64][]uint64{}
	}
	s.through = sequence
	name := [2]uint64{batch.GetBootId(), batch.GetCounter()}
	tainted := holdsDetail(batch, targets)
	if tainted {
		s.tainted[name] = append(s.tainted[name], sequence)
	} else {
		s.replaced = append(s.replaced, s.tainted[name]...)
		delete(s.tainted, name)
	}
	return tainted
}

func holdsDetail(batch *pb.ClickBatch, of targets) bool {
	isConversion := func(row *pb.Conversion) bool { return of.cover(row.GetKey(), row.GetOwner()) }
	isDetail := func(row *pb.Detail) bool { return of.cover(row.GetKey(), row.GetOwner()) }
	namesVariants := func(row *pb.Tally) bool { return len(row.GetVariants()) > 0 && of.cover(row.GetKey(), row.GetOwner()) }
	hasPastDetail := func(span *pb.PastVisits) bool {
		return len(span.GetDetails()) > 0 && of.cover(span.GetKey(), span.GetOwner())
	}
	return slices.ContainsFunc(batch.GetDetails(), isDetail) || slices.ContainsFunc(batch.GetTallies(), namesVariants) ||
		slices.ContainsFunc(batch.GetConversions(), isConversion) || slices.ContainsFunc(batch.GetPast(), hasPastDetail)
}

func (e *Eraser) copyClicks(ctx context.Context, due Due, origin *mesh.Origin) error {
	end, err := head(ctx, origin, eventlog.Clicks)
	if err != nil {
		return err
	}
	owners, err := e.owners(ctx, due)
	if err != nil {
		return err
	}
	var scan clickScan
	targets := due.targets(owners)
	err = e.eachBatch(ctx, origin, 0, end.Sequence, func(sequence uint64, batch *pb.ClickBatch) error {
		tainted := scan.add(targets, sequence, batch)
		if !tainted {
			return nil
		}
		e.removeErased(batch, owners)
		batch.CopyOf = sequence
		clean, err := proto.Marshal(batch)
		if err != nil {
			return err
		}
		return eventlog.PublishClicks(ctx, origin, fmt.Sprint("clean-", due[0].ID, "-", sequence), clean)
	})
	if err == nil && len(scan.tainted)+len(scan.replaced) <= maxKeptBatches {
		e.clicks.keep(origin, due, end.Epoch, scan)
	}
	return err
}

// removeErased applies every erasure, or a copy could bring back what another has removed.
func (e *Eraser) removeErased(batch *pb.ClickBatch, owners Owners) {
	erased := func(key *pb.LinkKey, owner string) bool {
		return e.Control.Erased(link.KeyOf(key), owners.Of(key, owner))
	}
	batch.Conversions = slices.DeleteFunc(batch.Conversions, func(row *pb.Conversion) bool {
		return erased(row.GetKey(), row.GetOwner())
	})
	batch.Details = slices.DeleteFunc(batch.Details, func(row *pb.Detail) bool {
		return erased(row.GetKey(), row.GetOwner())
	})
	for _, row := range batch.GetTallies() {
		if len(row.GetVariants()) > 0 && erased(row.GetKey(), row.GetOwner()) {
			row.Variants = nil
		}
	}
	for _, span := range batch.GetPast() {
		if erased(span.GetKey(), span.GetOwner()) {
			span.Details = nil
		}
	}
}

// FinishStats removes the click batches of erasures that every stats store has done, and confirms the step.
// counted gives how far one of those stores has read an origin's click log.
func (e *Eraser) FinishStats(ctx context.Context, done Due, counted func(*mesh.Origin) (uint64, error)) error {
	for due := range slices.Chunk(done, atOnce) {
		for _, origin := range e.Mesh.Origins {
			sequence, err := counted(origin)
			if err != nil {
				return err
			}
			if err := e.RemoveClicks(ctx, due, origin, sequence); err != nil {
				return err
			}
		}
		if err := e.confirm(ctx, control.StatsErased, due); err != nil {
			return err
		}
	}
	return nil
}

// RemoveClicks removes the batches with erased detail that have a clean copy, among those that are counted.
func (e *Eraser) RemoveClicks(ctx context.Context, due Due, origin *mesh.Origin, counted uint64) error {
	local, err := eventlog.LocalHead(ctx, origin, eventlog.Clicks)
	if err != nil {
		return err
	}
	owners, err := e.owners(ctx, due)
	if err != nil {
		return err
	}
	scan := e.clicks.take(origin, due, local.Epoch)
	if scan.through > counted {
		scan = clickScan{}
	}
	targets := due.targets(owners)
	err = e.eachBatch(ctx, origin, scan.through, counted, func(sequence uint64, batch *pb.ClickBatch) error {
		scan.add(targets, sequence, batch)
		return nil
	})
	if err != nil {
		return err
	}
	return eventlog.Remove(ctx, origin, eventlog.Clicks, scan.replaced)
}

// eachBatch visits the batches in (after, through].
func (e *Eraser) eachBatch(ctx context.Context, origin *mesh.Origin, after, through uint64, visit func(uint64, *pb.ClickBatch) error) error {
	var loop giveway.Loop
	return eventlog.Read(ctx, e.Logger, origin, eventlog.Clicks, after, through, func(messages []eventlog.Message) error {
		for _, message := range messages {
			loop.Step(ctx)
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
