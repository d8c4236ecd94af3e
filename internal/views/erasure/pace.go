package erasure

import (
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// manyTombstones is how many, between two rests, show that a whole owner is being erased and more will follow.
const manyTombstones = 200

// Paced has a follower rest for longer while its log holds mostly an owner's tombstones. Codes are scattered,
// so each write to SQLite rewrites most of an index, however few rows it has.
func Paced(follower eventlog.Follower[*pb.LinkEvent], rest time.Duration) eventlog.Follower[*pb.LinkEvent] {
	var sinceRest traffic
	decode := follower.Decode
	follower.Decode = func(message eventlog.Message) (*pb.LinkEvent, error) {
		event, err := decode(message)
		sinceRest.add(event, len(message.Data))
		return event, err
	}
	follower.Pace.Longer = func() time.Duration {
		seen := sinceRest
		sinceRest = traffic{}
		// A long rest would fill the write backlog of another owner who is writing a lot.
		if seen.tombstones < manyTombstones || seen.otherBytes > seen.tombstoneBytes {
			return 0
		}
		return rest
	}
	return follower
}

type traffic struct{ tombstones, tombstoneBytes, otherBytes int }

func (t *traffic) add(event *pb.LinkEvent, bytes int) {
	if !link.Erased(event) {
		t.otherBytes += bytes
		return
	}
	t.tombstones++
	t.tombstoneBytes += bytes
}
