package trail

import (
	"bytes"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// Event is an event of the link log or the control log.
type Event interface {
	GetId() string
	GetAt() *timestamppb.Timestamp
	GetActor() *pb.Actor
	GetOrigin() uint32
	GetMinReader() uint32
}

// Filter picks entries. A zero field picks all.
type Filter struct {
	Actor        string
	Since, Until time.Time
	// Owner and Link apply only to the link logs, since whose a control event is can take a lookup to tell.
	Owner string
	Link  link.Key
}

// mayMatch spares most events the decoding, since a text stands in an encoded event as it is.
func (f Filter) mayMatch(log eventlog.Log, data []byte) bool {
	holds := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	return holds(f.Actor) && (log == eventlog.Control || holds(f.Owner) && holds(f.Link.Code))
}

func (f Filter) matches(entry *Entry) bool {
	switch at := entry.at(); {
	case at.Before(f.Since), !f.Until.IsZero() && !at.Before(f.Until):
		return false
	case f.Actor != "" && access.ActorID(entry.Event().GetActor()) != f.Actor:
		return false
	}
	return entry.Link == nil || f.matchesLink(entry.Link)
}

func (f Filter) matchesLink(event *pb.LinkEvent) bool {
	if link.IsUse(event) || link.Erased(event) {
		return false
	}
	if f.Owner != "" && event.GetOwner() != f.Owner && link.Giver(event) != f.Owner {
		return false
	}
	return f.Link.Code == "" || link.KeyOf(event.GetKey()) == f.Link || link.KeyOf(event.GetSameAs()) == f.Link
}
