package feed

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"waypost/internal/logs/eventlog"
)

// stepBytes is how much of one log is looked at before the others have their turn.
const stepBytes = 8 << 20

var errStepDone = errors.New("enough for one step")

// scan is a stream that reads its log.
type scan struct {
	stream
	reader *Reader
	source source
	from   Cursor
	head   eventlog.HeadInfo
	filter Filter
	limit  Limit
	// askedExpiry is true once head.Expired is recent enough to explain a gap.
	askedExpiry bool
	// latest is where the log ended when it was last asked, which can be past head.
	latest uint64
}

func (r *Reader) scanning(source source, from Cursor, head eventlog.HeadInfo, filter Filter, limit Limit) *stream {
	start := from.at(source.id())
	s := &scan{reader: r, source: source, from: from, head: head, latest: head.Sequence, filter: filter, limit: limit}
	s.stream = stream{log: source.id(), taken: start, read: start, readMore: s.step}
	s.atEnd = !filter.wantsLog(source.log) || max(start.after(), head.Expired) >= head.Sequence
	if s.atEnd {
		s.read = start.skippedTo(eventlog.Place{Sequence: head.Sequence})
	}
	return &s.stream
}

// skippedTo is the place at a log's end, for a reader who wants nothing up to there.
func (p place) skippedTo(end eventlog.Place) place {
	if p.after() < end.Sequence {
		p.Place, p.part = end, 0
	}
	p.begun = true
	return p
}

// step reads on until it has found enough for a page, or has looked at stepBytes.
func (s *scan) step(ctx context.Context) error {
	s.askedExpiry = false
	var last eventlog.Message
	var looked, found int
	err := eventlog.Read(ctx, s.reader.Logger, s.source.origin, s.source.log, s.read.after(), s.head.Sequence, func(messages []eventlog.Message) error {
		for _, message := range messages {
			previous := max(last.Sequence, s.read.after())
			if err := s.crossGap(ctx, previous, message.Sequence); err != nil {
				return err
			}
			size, err := s.lookAt(ctx, message)
			if err != nil {
				return err
			}
			last = message
			looked += len(message.Data)
			found += size
			if looked >= stepBytes || found >= s.limit.Bytes || len(s.waiting) >= s.limit.Events {
				return errStepDone
			}
		}
		return nil
	})
	if last.Sequence == 0 && err != nil {
		return err
	}
	// What was read before an error counts. The next step meets the error again.
	if last.Sequence != 0 {
		s.reached = timeOf(s.source.log, last)
		s.read = s.read.movedTo(last.Place(), 0, s.reached)
	}
	s.atEnd = err == nil || last.Sequence == s.head.Sequence
	return nil
}

// lookAt adds a message's wanted events to those that wait, and gives their size.
func (s *scan) lookAt(ctx context.Context, message eventlog.Message) (size int, err error) {
	// A name stands in an encoded message as it is, which spares most the decoding. An earlier release's blocks lack it.
	if s.source.log != eventlog.Control && !bytes.Contains(message.Data, []byte(s.filter.Owner)) {
		return 0, nil
	}
	events, err := s.reader.eventsOf(ctx, s.source, message, func(owner string) bool { return s.filter.Owner == "" || owner == s.filter.Owner })
	for _, event := range slices.DeleteFunc(events, func(event *Event) bool { return !s.from.wants(s.read, s.filter, event) }) {
		s.waiting = append(s.waiting, event)
		size += event.Size
	}
	return size, err
}

// wants reports whether an owner's event is due to a reader of this cursor who is at a place in its log.
func (c Cursor) wants(at place, filter Filter, event *Event) bool {
	return at.isBefore(event) && !at.hadOriginalOf(event) && filter.wantsType(event.Type) && !event.At.Before(c.since)
}

// crossGap notes that a click log has no messages between two sequences. If they have expired, it returns a *Missed.
func (s *scan) crossGap(ctx context.Context, previous, next uint64) error {
	if s.source.log != eventlog.Clicks || previous+1 == next {
		return nil
	}
	if s.read.begun || previous > s.read.after() {
		if err := s.askExpiry(ctx); err != nil {
			return err
		}
		if previous < s.head.Expired {
			missed := &Missed{Next: s.from.clone()}
			if err := missed.add(ctx, s.source, s.read, min(s.head.Expired, next-1)); err != nil {
				return err
			}
			return missed
		}
	}
	s.read.gaps.add(previous+1, next-1)
	if next-1 > s.head.Expired { // An erasure has removed them, after it appended their copies.
		s.read.gaps.copiesBy = s.latest
	}
	s.taken.gaps = s.read.gaps
	return nil
}

// askExpiry also asks the log's home, since a mirror that was cut off has a gap where that lost messages meanwhile.
func (s *scan) askExpiry(ctx context.Context) error {
	if s.askedExpiry {
		return nil
	}
	local, err := eventlog.LocalHead(ctx, s.source.origin, s.source.log)
	if err != nil {
		return err
	}
	home, _ := s.reader.homeHead(ctx, s.source)
	s.head.Expired, s.latest = max(local.Expired, home.Expired), local.Sequence
	s.askedExpiry = true
	return nil
}
