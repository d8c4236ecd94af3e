package feed

import (
	"context"
	"fmt"
	"strings"
	"time"

	"waypost/internal/logs/eventlog"
)

// Missed says that a log no longer holds what followed a cursor.
type Missed struct {
	// Next goes on after what was missed.
	Next Cursor

	spans []string
}

func (m *Missed) Error() string {
	return fmt.Sprintf("the click log has dropped what came next, so any events of the types %s are missed %s",
		strings.Join(typesIn(eventlog.Clicks), ", "), strings.Join(m.spans, ", and "))
}

// add records that a click log has lost what lay after a place, up to a sequence.
func (m *Missed) add(ctx context.Context, source source, from place, lost uint64) error {
	next, err := eventlog.GetFrom(ctx, source.origin, source.log, lost+1)
	if err != nil {
		return err
	}
	until := time.Now()
	if next != nil {
		until = next.StoredAt
	}
	m.spans = append(m.spans, fmt.Sprintf("from region %s between %s and %s",
		source.origin.Name, from.completeTime().Format(time.RFC3339), until.UTC().Format(time.RFC3339)))
	// The log goes on losing its start, so the reader takes whatever is left when it returns.
	resumed := from
	resumed.gaps.add(from.after()+1, lost)
	resumed.Place, resumed.part, resumed.begun = eventlog.Place{Sequence: lost}, 0, false
	m.Next.places[source.id()] = resumed
	return nil
}

// Check gives a stored cursor as it holds for the logs now, or a *Missed. Read does this itself, but a Tail does not.
func (r *Reader) Check(ctx context.Context, cursor Cursor, filter Filter) (Cursor, error) {
	cursor, _, err := r.check(ctx, cursor, filter)
	return cursor, err
}

func (r *Reader) check(ctx context.Context, cursor Cursor, filter Filter) (Cursor, map[logID]eventlog.HeadInfo, error) {
	checked := cursor.clone()
	missed := &Missed{Next: checked}
	checked.checkedAt = time.Now()
	heads := map[logID]eventlog.HeadInfo{}
	for _, source := range r.sources() {
		head, err := eventlog.LocalHead(ctx, source.origin, source.log)
		if err != nil {
			return Cursor{}, nil, err
		}
		heads[source.id()] = head
		p, err := r.rewoundIfReplaced(ctx, source, cursor.at(source.id()), head)
		checked.places[source.id()] = p
		if p.Sequence > head.Sequence { // This mirror cannot tell yet.
			checked.checkedAt = cursor.checkedAt
		}
		if err == nil && source.log == eventlog.Clicks && filter.wantsLog(source.log) && p.begun && p.after() < head.Expired {
			err = missed.add(ctx, source, p, head.Expired)
		}
		if err != nil {
			return Cursor{}, nil, err
		}
	}
	if len(missed.spans) > 0 {
		return Cursor{}, nil, missed
	}
	return checked, heads, nil
}

// rewoundIfReplaced finds a place anew, by its time, if a restore or a re-seeding has given its sequence to another message.
func (r *Reader) rewoundIfReplaced(ctx context.Context, source source, p place, local eventlog.HeadInfo) (place, error) {
	if p.Sequence > local.Sequence && !source.origin.Hosted {
		// The cursor can come from a region that is ahead of this mirror.
		home, answered := r.homeHead(ctx, source)
		if !answered || p.Sequence <= home.Sequence {
			return p, nil
		}
	}
	holds, err := eventlog.Holds(ctx, source.origin, source.log, p.Place)
	if holds || err != nil {
		return p, err
	}
	rewound, err := seek(ctx, source, p.completeTime())
	rewound.complete = p.complete
	return rewound, err
}
