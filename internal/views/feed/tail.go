package feed

import (
	"context"
	"slices"
	"sync"
	"time"

	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	// tailLife lets a reader start from a place that was saved a while ago, without going to the logs.
	tailLife = 3 * time.Minute
	// tailBytes bounds what is held, counting each event as its Size and heldOverhead.
	tailBytes    = 16 << 20
	heldOverhead = 256
)

// Tail follows the logs once for a whole process, and holds the latest events of the owners who are watched.
// It follows a log only once something wants it. It is safe for concurrent use.
type Tail struct {
	reader    *Reader
	listeners []func(*pb.FeedBatch)

	mu   sync.Mutex
	logs []*tailLog
	// heldBytes is the sum of the topics' bytes.
	heldBytes int
}

// tailLog is the tail of one origin's log.
type tailLog struct {
	source
	// wanted is closed once something needs the log, and started is true once head is known.
	wanted  chan struct{}
	want    func()
	started bool
	cursor  *eventlog.Cursor
	head    eventlog.Place
	headAt  time.Time
	// replacedAt is when the log was last found replaced, which can give a cursor's sequence to another message.
	replacedAt time.Time
	// topics is by owner, with "" for everyone's events.
	topics map[string]*topic
}

// topic is one owner's events in one log.
type topic struct {
	// events has all of them after the sequence from.
	from    uint64
	events  []*Event
	watches map[*Watch]struct{}
	// held accounts for the events, the oldest first, and bytes is its sum.
	held  []heldEvents
	bytes int
}

// heldEvents are those that one message gave to one topic.
type heldEvents struct {
	sequence     uint64
	count, bytes int
	arrived      time.Time
}

// NewTail reads nothing until Run.
func NewTail(reader *Reader) *Tail {
	t := &Tail{reader: reader}
	for _, source := range reader.sources() {
		wanted := make(chan struct{})
		t.logs = append(t.logs, &tailLog{
			source: source, wanted: wanted, want: sync.OnceFunc(func() { close(wanted) }),
			cursor: eventlog.NewCursor(source.origin, source.log), topics: map[string]*topic{},
		})
	}
	return t
}

// OnBatch has listen called with the click batches of every region, from a few minutes ago on. It must come
// before Run. Calls for different regions can be concurrent, must be quick, and must not change the batch.
// A batch can be old, from a spool, and can come twice. An erasure's copies are left out.
func (t *Tail) OnBatch(listen func(*pb.FeedBatch)) {
	t.listeners = append(t.listeners, listen)
	for _, l := range t.logs {
		if l.log == eventlog.Clicks {
			l.want()
		}
	}
}

// Watch is one reader's interest in a tail.
type Watch struct {
	// News has a token when events may have come since the last Read.
	News chan struct{}

	tail   *Tail
	filter Filter
}

// Watch has the tail hold a filter's events from now on, until Close.
func (t *Tail) Watch(filter Filter) *Watch {
	w := &Watch{News: make(chan struct{}, 1), tail: t, filter: filter}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.logs {
		l.want() // Its cursor moves along the other logs too.
		if !filter.wantsLog(l.log) {
			continue
		}
		if l.topics[filter.Owner] == nil {
			l.topics[filter.Owner] = &topic{from: l.head.Sequence, watches: map[*Watch]struct{}{}}
		}
		l.topics[filter.Owner].watches[w] = struct{}{}
	}
	return w
}

// Close ends the watch.
func (w *Watch) Close() {
	w.tail.mu.Lock()
	defer w.tail.mu.Unlock()
	for _, l := range w.tail.logs {
		if topic := l.topics[w.filter.Owner]; topic != nil {
			delete(topic.watches, w)
			if len(topic.watches) == 0 {
				delete(l.topics, w.filter.Owner)
				w.tail.heldBytes -= topic.bytes
			}
		}
	}
}

// Read is Reader.Read from memory, for a cursor that has been checked. It gives false if the tail does not
// reach back to it, or a log has been replaced since the check.
func (w *Watch) Read(from Cursor, limit Limit) (Page, bool) {
	streams, reaches := w.streams(from, limit)
	if !reaches {
		return Page{}, false
	}
	page, err := merge(context.Background(), from, streams, limit) // It has nothing to wait for.
	return page, err == nil
}

func (w *Watch) streams(from Cursor, limit Limit) (streams []*stream, reaches bool) {
	w.tail.mu.Lock()
	defer w.tail.mu.Unlock()
	for _, l := range w.tail.logs {
		start := from.at(l.id())
		s := &stream{log: l.id(), taken: start, read: start, atEnd: true}
		streams = append(streams, s)
		if !l.started {
			continue // News follows when it is.
		}
		if from.checkedAt.Before(l.replacedAt) {
			return nil, false
		}
		if w.filter.wantsLog(l.log) {
			topic := l.topics[w.filter.Owner]
			if start.after() < topic.from {
				return nil, false
			}
			s.waiting = topic.wanted(from, start, w.filter, limit.Events+1)
		}
		// With more than a page waiting, the stream is never read to its end.
		if start.after() < l.head.Sequence {
			s.read = start.movedTo(l.head, 0, l.headAt)
		}
	}
	return streams, true
}

func (t *topic) wanted(from Cursor, start place, filter Filter, most int) (events []*Event) {
	first, _ := slices.BinarySearchFunc(t.events, start, func(event *Event, start place) int {
		if start.isBefore(event) {
			return 1
		}
		return -1
	})
	for _, event := range t.events[first:] {
		if len(events) == most {
			break
		}
		if from.wants(start, filter, event) {
			events = append(events, event)
		}
	}
	return events
}

// hold gives a message's events to the topics of those who may see them. The caller holds the lock.
func (t *Tail) hold(l *tailLog, events []*Event) {
	given := map[*topic][]*Event{}
	for _, event := range events {
		for _, owner := range append([]string{""}, event.owners...) {
			topic := l.topics[owner]
			// A link that returns to an owner names them twice.
			if list := given[topic]; topic != nil && (len(list) == 0 || list[len(list)-1] != event) {
				given[topic] = append(list, event)
			}
		}
	}
	for topic, events := range given {
		held := heldEvents{sequence: events[0].place.Sequence, count: len(events), arrived: time.Now()}
		for _, event := range events {
			held.bytes += event.Size + heldOverhead
		}
		topic.events = append(topic.events, events...)
		topic.wake()
		topic.held = append(topic.held, held)
		topic.bytes += held.bytes
		t.heldBytes += held.bytes
	}
	if t.heldBytes > tailBytes {
		t.makeRoom()
	}
}

// makeRoom takes from the topics that hold most, so that a busy owner does not send a quiet one to the logs.
// It frees an eighth, since it goes through all topics. The caller holds the lock.
func (t *Tail) makeRoom() {
	for share := tailBytes; t.heldBytes > tailBytes-tailBytes/8; share = share * 3 / 4 {
		t.dropOldest(func(topic *topic) bool { return topic.bytes > share })
	}
}

// dropOldest drops each topic's oldest events for as long as it has too many. The caller holds the lock.
func (t *Tail) dropOldest(hasTooMany func(*topic) bool) {
	for _, l := range t.logs {
		for _, topic := range l.topics {
			for len(topic.held) > 0 && hasTooMany(topic) {
				oldest := topic.held[0]
				clear(topic.events[:oldest.count])
				topic.events, topic.held = topic.events[oldest.count:], topic.held[1:]
				topic.from = max(topic.from, oldest.sequence)
				topic.bytes -= oldest.bytes
				t.heldBytes -= oldest.bytes
			}
			if len(topic.held) == 0 { // An empty slice would keep its array.
				topic.events, topic.held = nil, nil
			}
		}
	}
}

// restart has a log's topics hold all events only after a sequence. Readers before it go to the log. The caller holds the lock.
func (t *Tail) restart(l *tailLog, after uint64) {
	for owner, old := range l.topics {
		l.topics[owner] = &topic{from: after, watches: old.watches}
		t.heldBytes -= old.bytes
		old.wake()
	}
}

func (t *topic) wake() {
	for w := range t.watches {
		select {
		case w.News <- struct{}{}:
		default:
		}
	}
}
