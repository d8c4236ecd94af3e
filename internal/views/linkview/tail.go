package linkview

import (
	"slices"
	"sync"
	"time"

	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
)

// What a row costs beside its key and value.
const rowOverhead = 256

// tail holds the rows of recent events, until the store is known to have them.
type tail struct {
	maxBytes int

	mu      sync.RWMutex
	rows    map[string][]linkstore.Row // In order of arrival.
	origins map[uint32]*originTail
	bytes   int
	// unstored is the bytes that the store lacks, and unstoredBy the same for each author.
	unstored   int
	unstoredBy map[string]int
}

type originTail struct {
	events []tailEvent // Oldest first.
	// stored is the store's checkpoint, and dropped the last event that has left the tail.
	// Events between them are in neither place.
	stored, dropped uint64
	// drained is when the store was last seen to advance, or to have every event.
	drained time.Time
}

type tailEvent struct {
	sequence uint64
	arrived  time.Time
	author   string // The owner whose key caused it.
	rows     []linkstore.Row
}

func newTail(maxBytes int) *tail {
	return &tail{maxBytes: maxBytes, rows: map[string][]linkstore.Row{}, origins: map[uint32]*originTail{}, unstoredBy: map[string]int{}}
}

func (t *tail) of(origin uint32) *originTail {
	if t.origins[origin] == nil {
		t.origins[origin] = &originTail{}
	}
	return t.origins[origin]
}

func sizeOf(row linkstore.Row) int { return len(row.Key) + len(row.Value) + rowOverhead }

func (t *tail) add(origin uint32, event tailEvent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := t.of(origin)
	from.events = append(from.events, event)
	for _, row := range event.rows {
		t.rows[row.Key] = append(t.rows[row.Key], row)
		t.bytes += sizeOf(row)
	}
	if event.sequence > from.stored {
		t.countUnstored(event)
	}
	for t.bytes > t.maxBytes {
		t.dropOldest(t.cheapestToDrop())
	}
}

// cheapestToDrop prefers an event that the store has, and then the longest queue.
func (t *tail) cheapestToDrop() *originTail {
	var longest *originTail
	for _, from := range t.origins {
		if len(from.events) > 0 && from.events[0].sequence <= from.stored {
			return from
		}
		if longest == nil || len(from.events) > len(longest.events) {
			longest = from
		}
	}
	return longest
}

func (t *tail) dropOldest(from *originTail) {
	event := from.events[0]
	from.events[0] = tailEvent{}
	from.events = from.events[1:]
	from.dropped = max(from.dropped, event.sequence)
	for _, row := range event.rows {
		t.bytes -= sizeOf(row)
		rows := t.rows[row.Key]
		// Nearly always the first, so this costs the same however often a link was edited.
		i := slices.IndexFunc(rows, func(held linkstore.Row) bool { return held.Rank == row.Rank })
		rows[i], rows[0] = rows[0], linkstore.Row{}
		t.rows[row.Key] = rows[1:]
		if len(rows) == 1 {
			delete(t.rows, row.Key)
		}
	}
}

// begin says where the store ends and the tail starts.
func (t *tail) begin(origin uint32, stored uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.of(origin) = originTail{stored: stored, dropped: stored, drained: time.Now()}
}

// rebase adopts another store's checkpoints and calls swap, unless that would leave a gap.
func (t *tail) rebase(checkpoints map[uint32]eventlog.Place, swap func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for origin, from := range t.origins {
		if checkpoints[origin].Sequence < from.dropped {
			return false
		}
	}
	for origin, from := range t.origins {
		from.stored = checkpoints[origin].Sequence
	}
	swap()
	return true
}

// skip records an event that could not be read, and so is missing until the store has it.
func (t *tail) skip(origin uint32, sequence uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.of(origin).dropped = sequence
}

// prune lets go of the events that the store has and that arrived before a time.
func (t *tail) prune(checkpoints map[uint32]eventlog.Place, before time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for origin, from := range t.origins {
		if checkpoints[origin].Sequence > from.stored || !from.storeIsBehind() {
			from.drained = time.Now()
		}
		from.stored = checkpoints[origin].Sequence // It goes back if the store has lost writes in a crash.
		for len(from.events) > 0 && from.events[0].sequence <= from.stored && from.events[0].arrived.Before(before) {
			t.dropOldest(from)
		}
	}
	t.recountUnstored()
}

// first is a key's first row in rank, and whether the tail and the store together hold every event.
func (t *tail) first(key string) (first *linkstore.Row, whole bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	rows, now := t.rows[key], time.Now()
	// Newest first, so that few rows are copied however often a link was changed.
	for i := len(rows) - 1; i >= 0; i-- {
		if (first == nil || !first.Rank.Beats(rows[i].Rank)) && !rows[i].Expired(now) {
			first = new(rows[i])
		}
	}
	return first, t.wholeLocked()
}

// hasAny reports whether one of the keys has a row, and whether the tail and the store together hold every event.
func (t *tail) hasAny(keys []string) (found, whole bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.ContainsFunc(keys, func(key string) bool { return len(t.rows[key]) > 0 }), t.wholeLocked()
}

// all lists a key's rows, and says whether the tail and the store together hold every event.
func (t *tail) all(key string) (rows []linkstore.Row, whole bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Clone(t.rows[key]), t.wholeLocked()
}

func (t *tail) wholeLocked() bool {
	for _, from := range t.origins {
		if from.dropped > from.stored {
			return false
		}
	}
	return true
}

// droppedAfter reports whether an event later than the sequence has left the tail.
func (t *tail) droppedAfter(origin uint32, sequence uint64) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.origins[origin] != nil && t.origins[origin].dropped > sequence
}

func (t *tail) state() (bytes int, whole bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.bytes, t.wholeLocked()
}

// bounds gives, by origin, how far the store is known to reach and the last event that has left the tail.
func (t *tail) bounds() (stored, dropped map[uint32]uint64) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	stored, dropped = map[uint32]uint64{}, map[uint32]uint64{}
	for origin, from := range t.origins {
		stored[origin], dropped[origin] = from.stored, from.dropped
	}
	return stored, dropped
}
