package feed

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// Cursor is a place in every origin's logs. The zero Cursor is their beginning. It is never changed once it is handed out.
type Cursor struct {
	places map[logID]place
	// since leaves out earlier events.
	since time.Time
	// checkedAt is when all its places were last found in this region's logs. It is not stored.
	checkedAt time.Time
}

type logID struct {
	origin uint32
	log    eventlog.Log
}

// place is how far one log has been read.
type place struct {
	// Place is the last message that was read, in whole or in part.
	eventlog.Place
	// part is how many items of that message were read, or zero for all of them.
	part uint32
	// begun is false while the reader is content with whatever the log still holds. From then on, expiry is an error.
	begun bool
	// complete is a time, in Unix milliseconds, such that every earlier event lies before the place.
	complete int64
	gaps     gaps
}

// gaps are what a reader has found missing in a click log. An erasure appends a copy of each batch that
// it removes, and only a reader who has missed the batch needs that.
type gaps struct {
	// Every missing sequence lies between these two, both included.
	from, to uint64
	// copiesBy is a sequence by which their copies have come. Until then, the reader lacks old events.
	copiesBy uint64
}

func (g *gaps) add(from, to uint64) {
	g.from = min(cmp.Or(g.from, from), from)
	g.to = max(g.to, to)
}

// after is the last sequence that is wholly read.
func (p place) after() uint64 {
	if p.part > 0 {
		return p.Sequence - 1
	}
	return p.Sequence
}

// isBefore reports whether an event of the same log comes later.
func (p place) isBefore(event *Event) bool {
	return event.place.Sequence > p.after() && (event.place.Sequence != p.Sequence || event.part > p.part)
}

// hadOriginalOf reports whether an event comes in a copy of a batch that the reader has passed.
func (p place) hadOriginalOf(event *Event) bool {
	return event.copyOf != 0 && (event.copyOf < p.gaps.from || event.copyOf > p.gaps.to)
}

// movedTo is the place after a message of this time, or after a part of it.
func (p place) movedTo(message eventlog.Place, part uint32, at time.Time) place {
	p.Place, p.part, p.begun = message, part, true
	if at.Before(time.Now()) { // A clock that is ahead promises nothing.
		p = p.completeUntil(at.Add(-disorder))
	}
	return p
}

func (p place) completeUntil(t time.Time) place {
	if p.after() >= p.gaps.copiesBy {
		p.complete = max(p.complete, t.UnixMilli())
	}
	return p
}

func (p place) completeTime() time.Time { return time.UnixMilli(p.complete).UTC() }

// at is the place in a log. If the cursor names other logs, this one is a new region's, and all of it is due.
func (c Cursor) at(id logID) place {
	if p, known := c.places[id]; known {
		return p
	}
	return place{begun: len(c.places) > 0}
}

func (c Cursor) clone() Cursor {
	places := make(map[logID]place, len(c.places))
	maps.Copy(places, c.places)
	c.places = places
	return c
}

// Passed reports whether an event lies before the cursor.
func (c Cursor) Passed(event *Event) bool { return !c.at(event.log).isBefore(event) }

// Equal reports whether two cursors are the same.
func (c Cursor) Equal(other Cursor) bool {
	return maps.Equal(c.places, other.places) && c.since.Equal(other.since)
}

// Proto converts to the stored form.
func (c Cursor) Proto() *pb.FeedCursor {
	stored := new(pb.FeedCursor)
	if !c.since.IsZero() {
		stored.Since = timestamppb.New(c.since)
	}
	for id, p := range c.places {
		stored.Places = append(stored.Places, &pb.FeedPlace{
			Log: string(id.log), Origin: id.origin, Sequence: p.Sequence, Checksum: p.Checksum, Part: p.part,
			Begun: p.begun, CompleteUnixMs: p.complete, GapsFrom: p.gaps.from, GapsTo: p.gaps.to, CopiesBy: p.gaps.copiesBy,
		})
	}
	slices.SortFunc(stored.Places, func(a, b *pb.FeedPlace) int {
		return cmp.Or(cmp.Compare(a.GetOrigin(), b.GetOrigin()), cmp.Compare(a.GetLog(), b.GetLog()))
	})
	return stored
}

// CursorOf converts from the stored form.
func CursorOf(stored *pb.FeedCursor) Cursor {
	c := Cursor{places: map[logID]place{}}
	if stored.GetSince() != nil {
		c.since = stored.GetSince().AsTime()
	}
	for _, p := range stored.GetPlaces() {
		c.places[logID{p.GetOrigin(), eventlog.Log(p.GetLog())}] = place{
			Place: eventlog.Place{Sequence: p.GetSequence(), Checksum: p.GetChecksum()}, part: p.GetPart(),
			begun: p.GetBegun(), complete: p.GetCompleteUnixMs(),
			gaps: gaps{from: p.GetGapsFrom(), to: p.GetGapsTo(), copiesBy: p.GetCopiesBy()},
		}
	}
	return c
}
