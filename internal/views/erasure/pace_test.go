package erasure

import (
	"testing"
	"time"

	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

func TestOnlyAWriteOfManyTombstonesLengthensTheRest(t *testing.T) {
	var change pb.Change
	follower := Paced(eventlog.Follower[*pb.LinkEvent]{
		Decode: func(eventlog.Message) (*pb.LinkEvent, error) { return &pb.LinkEvent{Change: change}, nil },
	})
	for _, write := range []struct {
		change pb.Change
		events int
		want   time.Duration
	}{
		{pb.Change_CHANGE_CREATED, 5000, 0},
		{pb.Change_CHANGE_ERASED, 100, 0},
		{pb.Change_CHANGE_ERASED, 5000, tombstoneRest},
		{pb.Change_CHANGE_CREATED, 1, 0},
	} {
		change = write.change
		for range write.events {
			if _, err := follower.Decode(eventlog.Message{}); err != nil {
				t.Fatal(err)
			}
		}
		if got := follower.Pace.Longer(); got != write.want {
			t.Errorf("after %d × %s it rests %s", write.events, change, got)
		}
	}
}
