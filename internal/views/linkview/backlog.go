package linkview

import (
	"context"
	"slices"
	"time"

	"waypost/internal/base/retry"
)

// stallAfter is how long a store that is behind can stand still and yet be waited for.
const stallAfter = 5 * time.Second

// calmShare divides the tail's capacity to give a backlog that nobody waits for: 128 KiB by default.
const calmShare = 512

// Backlog is the part of the tail that the store lacks, in bytes. The tail overflows if All passes Capacity.
type Backlog struct {
	// Own is what one owner's keys have caused, in any region.
	Own, All, Capacity int
}

// Backlog lets a writer hold back the owners who fill the tail.
func (v *View) Backlog(owner string) Backlog {
	t := v.tail
	t.mu.RLock()
	defer t.mu.RUnlock()
	return Backlog{Own: t.unstoredBy[owner], All: t.unstored, Capacity: t.maxBytes}
}

// isCalm reports whether the tail is whole, and its backlog far too small to hold anyone back.
func (t *tail) isCalm() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.wholeLocked() && t.unstored < t.maxBytes/calmShare
}

func (t *tail) countUnstored(event tailEvent) {
	for _, row := range event.rows {
		t.unstored += sizeOf(row)
		t.unstoredBy[event.author] += sizeOf(row)
	}
}

// recountUnstored starts from nothing, since a checkpoint can move either way.
func (t *tail) recountUnstored() {
	t.unstored = 0
	clear(t.unstoredBy)
	for _, from := range t.origins {
		for _, event := range slices.Backward(from.events) {
			if event.sequence <= from.stored {
				break
			}
			t.countUnstored(event)
		}
	}
}

// awaitRoom keeps another region's events from overflowing the tail, as they would when a partition heals:
// that region's writers cannot see this store's lag. It does not wait for a store that has stalled,
// because cached links must keep changing.
func (v *View) awaitRoom(ctx context.Context, origin uint32) {
	for v.tail.crowdedButDraining(origin) {
		if !retry.Pause(ctx, pruneEvery/5) {
			return
		}
	}
}

func (t *tail) crowdedButDraining(origin uint32) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	from := t.origins[origin]
	return t.unstored > t.maxBytes*3/4 && from.storeIsBehind() && time.Since(from.drained) < stallAfter
}

func (o *originTail) storeIsBehind() bool {
	return len(o.events) > 0 && o.events[len(o.events)-1].sequence > o.stored
}
