package feed

import (
	"context"
	"time"
)

// searchTime is how long a page is looked for, once each log has been read from.
const searchTime = time.Second

// Page is some events in the order of time. Those of one log keep that log's order.
type Page struct {
	Events []*Event
	// Next is the cursor after all of them.
	Next Cursor
	// More is true if the logs already hold more.
	More bool

	from Cursor
}

// After is the cursor after the page's first events.
func (p Page) After(events int) Cursor {
	if events == len(p.Events) {
		return p.Next
	}
	cursor := p.from.clone()
	for id, place := range cursor.places {
		place.gaps = p.Next.places[id].gaps
		cursor.places[id] = place
	}
	for _, event := range p.Events[:events] {
		cursor.places[event.log] = cursor.places[event.log].movedTo(event.place, event.part, event.At)
	}
	return cursor
}

// stream is one log's part in a page.
type stream struct {
	log logID
	// taken is after the last event on the page, and read after the last message that has been looked at.
	taken, read place
	// waiting are the wanted events between those two.
	waiting []*Event
	// reached is the time of the last message that has been looked at.
	reached time.Time
	atEnd   bool
	// readMore is nil if waiting already holds enough for a page.
	readMore func(context.Context) error
}

// next is the earliest time that the stream's next event can have.
func (s *stream) next() time.Time {
	if len(s.waiting) > 0 {
		return s.waiting[0].At
	}
	return s.reached
}

func (s *stream) take() *Event {
	event := s.waiting[0]
	s.waiting = s.waiting[1:]
	s.taken = s.taken.movedTo(event.place, event.part, event.At)
	return event
}

// end is where the next page goes on.
func (s *stream) end() place {
	// A reader who has not begun stays so while other logs come first, or this one's start could expire behind it.
	if len(s.waiting) == 0 && (s.taken.begun || s.atEnd) {
		return s.read
	}
	return s.taken
}

// earliest is the stream that can hold the next event, or nil if all have ended. Of equals it is the last, a link log.
func earliest(streams []*stream) (found *stream) {
	for _, s := range streams {
		ended := s.atEnd && len(s.waiting) == 0
		if !ended && (found == nil || !s.next().After(found.next())) {
			found = s
		}
	}
	return found
}

func merge(ctx context.Context, from Cursor, streams []*stream, limit Limit) (Page, error) {
	page := Page{from: from.clone(), Next: from.clone()}
	for _, s := range streams {
		page.from.places[s.log] = s.taken
	}
	err := page.fill(ctx, streams, limit)
	if err != nil && len(page.Events) == 0 { // Otherwise the next page meets it again.
		return Page{}, err
	}
	page.More = earliest(streams) != nil
	for _, s := range streams {
		page.Next.places[s.log] = s.end()
	}
	return page, nil
}

func (p *Page) fill(ctx context.Context, streams []*stream, limit Limit) error {
	began, size := time.Now(), 0
	for s := earliest(streams); s != nil && len(p.Events) < limit.Events; s = earliest(streams) {
		if len(s.waiting) > 0 {
			size += s.waiting[0].Size
			if size > limit.Bytes && len(p.Events) > 0 {
				return nil
			}
			p.Events = append(p.Events, s.take())
			continue
		}
		s.taken = s.read
		if s.readMore == nil || !s.reached.IsZero() && time.Since(began) > searchTime {
			return nil
		}
		if err := s.readMore(ctx); err != nil {
			return err
		}
	}
	return nil
}
