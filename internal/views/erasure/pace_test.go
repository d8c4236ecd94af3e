package erasure

import (
	"testing"
	"time"

	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

func TestOnlyAWriteOfMostlyTombstonesLengthensTheRest(t *testing.T) {
	var change pb.Change
	follower := Paced(eventlog.Follower[*pb.LinkEvent]{
		Decode: func(eventlog.Message) (*pb.LinkEvent, error) { return &pb.LinkEvent{Change: change}, nil },
	}, time.Minute)
	decode := func(kind pb.Change, events int) {
		change = kind
		for range events {
			if _, err := follower.Decode(eventlog.Message{Data: make([]byte, 100)}); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, write := range []struct {
		tombstones, others int
		want               time.Duration
	}{{0, 5000, 0}, {100, 0, 0}, {5000, 10, time.Minute}, {0, 1, 0}, {5000, 6000, 0}} {
		decode(pb.Change_CHANGE_ERASED, write.tombstones)
		decode(pb.Change_CHANGE_CREATED, write.others)
		if got := follower.Pace.Longer(); got != write.want {
			t.Errorf("after %+v it rests %s", write, got)
		}
	}
}
