package decide

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// maxImportedCount keeps sums of imported counts from overflowing.
const maxImportedCount = 1 << 40

// imported is nil unless the command comes from an import.
func (c Context) imported() *pb.Imported {
	return cmp.Or(c.Command.GetCreateLink().GetImported(), c.Command.GetEditLink().GetImported())
}

// applyImported checks what an import says of the link's past, and copies it into the event.
func (c Context) applyImported(event *pb.LinkEvent) error {
	past := c.imported()
	switch created := past.GetCreatedAt(); {
	case past == nil:
		return nil
	case max(past.GetClicks(), past.GetUses()) > maxImportedCount:
		return problem.Invalid("clicks", "clicks is above the limit of %d", maxImportedCount)
	case created != nil && (created.GetSeconds() < 0 || created.AsTime().After(c.Now.Add(24*time.Hour))):
		return problem.Invalid("created_at", "created_at is before 1970 or in the future")
	}
	if past.Clicks != nil {
		event.ImportedClicks = without(past.GetClicks(), event.GetPulled())
	}
	if past.Deleted != nil {
		event.Deleted = past.GetDeleted()
	}
	if past.GetVisits() != nil {
		return addSpan(event, past.GetVisits())
	}
	return nil
}

// addSpan records a span of visits, unless it would overlap an earlier one or leave a gap.
func addSpan(event *pb.LinkEvent, span *pb.PulledVisits) error {
	before := event.GetPulled()
	if before.GetUntil() != span.GetFrom() {
		return problem.Conflict("from", "another import has brought visits of this link meanwhile: ask where they end, and go on from there")
	}
	event.Pulled = proto.CloneOf(span)
	event.Pulled.Count += before.GetCount()
	event.Pulled.FirstVisit = cmp.Or(before.GetFirstVisit(), span.GetFirstVisit())
	event.ImportedClicks = without(event.GetImportedClicks(), span)
	return nil
}

// without takes visits out of another shortener's total, since the stats now count them as clicks.
func without(total uint64, visits *pb.PulledVisits) uint64 {
	return total - min(total, visits.GetCount())
}
