package past

import (
	"context"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	pb "waypost/proto"
)

// Trace is what an actor has left in a link's history since a time.
type Trace struct {
	// First is the actor's first change that no undo has taken back, or nil.
	First *pb.LinkEvent
	// Before is the version before First. It is nil if the actor created the link.
	Before *pb.LinkEvent
	// Other is the latest change by someone else after First, or nil. Handovers do not count.
	Other *pb.LinkEvent
}

// TraceOf reads a link's history back to since, however long that is, so history must charge for its reads.
func TraceOf(ctx context.Context, history History, current *pb.LinkEvent, actorID string, since time.Time) (Trace, error) {
	t := tracer{actorID: actorID, counted: math.MaxUint64}
	if current.GetAt().AsTime().Before(since) {
		return Trace{}, nil
	}
	t.step(current)
	r := &reader{history: history, unbounded: true}
	for older, err := range r.before(ctx, current) {
		if err != nil {
			return Trace{}, err
		}
		if older.GetVersion()+1 == t.First.GetVersion() {
			t.Before = older
		}
		if older.GetAt().AsTime().Before(since) {
			break
		}
		t.step(older)
	}
	return t.Trace, nil
}

type tracer struct {
	Trace
	actorID string
	// counted is the highest version that no undo has taken back.
	counted     uint64
	latestOther *pb.LinkEvent
}

// step takes the next older version.
func (t *tracer) step(event *pb.LinkEvent) {
	undoing := event.GetActor().GetUndoing()
	isActors := access.ActorID(event.GetActor()) == t.actorID
	switch {
	case event.GetVersion() > t.counted:
	// An undo is nobody's change, except that whoever undid someone else's changes can have that undone in turn.
	case undoing != nil && (!isActors || undoing.GetActorId() == t.actorID):
		t.counted = undoing.GetBackTo()
	case isActors:
		t.Trace = Trace{First: event, Other: t.latestOther}
	// A handover changes no setting, so handing a link back must not keep its edits from being undone.
	case event.GetChange() == pb.Change_CHANGE_HANDED_OVER:
	case t.latestOther == nil:
		t.latestOther = event
	}
}

// WasGone reports whether the link was deleted, or did not exist, before the actor's changes.
func (t Trace) WasGone() bool { return t.Before == nil || t.Before.GetDeleted() }

// Undone reports whether the link is as it was before the actor's changes.
func (t Trace) Undone(current *pb.LinkEvent) bool {
	switch {
	case t.First == nil:
		return true
	case t.WasGone():
		return current.GetDeleted()
	}
	return !current.GetDeleted() && proto.Equal(t.Before.GetSettings(), current.GetSettings())
}
