package linkview

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

func storedThrough(sequence uint64) map[uint32]eventlog.Place {
	return map[uint32]eventlog.Place{0: {Sequence: sequence}}
}

func TestTheBacklogIsWhatTheStoreLacks(t *testing.T) {
	view := &View{tail: newTail(1 << 20)}
	for i, author := range []string{"ana", "ben", "ana"} {
		view.tail.add(0, tailEvent{sequence: uint64(i + 1), arrived: time.Now(), author: author, rows: []linkstore.Row{{}}})
	}
	// The checkpoint goes back at the end, as after a crash.
	for _, c := range []struct{ stored, own, all int }{{0, 2, 3}, {1, 1, 2}, {3, 0, 0}, {2, 1, 1}} {
		view.tail.prune(storedThrough(uint64(c.stored)), time.Time{})
		if got := view.Backlog("ana"); got.Own != c.own*rowOverhead || got.All != c.all*rowOverhead {
			t.Errorf("with %d stored: %+v", c.stored, got)
		}
	}
}

// flood applies ten times what the tail holds, from another region. The channel is closed when it is done.
func flood(t *testing.T) (*View, <-chan struct{}) {
	view, done := &View{tail: newTail(100_000)}, make(chan struct{})
	view.tail.begin(0, 0)
	var entries []eventlog.Entry[*pb.LinkEvent]
	for i := range 100 {
		message := eventlog.Message{Sequence: uint64(i + 1), Data: make([]byte, 10_000)}
		entries = append(entries, eventlog.Entry[*pb.LinkEvent]{Message: message, Event: &pb.LinkEvent{Key: &pb.LinkKey{Code: fmt.Sprint(i)}}})
	}
	go func() {
		view.apply(t.Context(), &mesh.Origin{}, entries)
		close(done)
	}()
	return view, done
}

func TestAnotherRegionsEventsWaitForASlowStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view, done := flood(t)
		for stored := range uint64(100) {
			time.Sleep(time.Second)
			if _, whole := view.tail.state(); !whole {
				t.Fatalf("the tail overflowed with %d events stored", stored)
			}
			view.tail.prune(storedThrough(stored+1), time.Time{})
		}
		<-done
	})
}

func TestAnotherRegionsEventsDoNotWaitForAStalledStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, done := flood(t)
		select {
		case <-done:
		case <-time.After(2 * stallAfter):
			t.Error("the view is still waiting")
		}
	})
}
