package erasure

import (
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// manyTombstones since the last rest mean that an owner is being erased, and that more will follow.
const manyTombstones = 200

// Paced has a follower rest for longer while its log holds mostly an owner's tombstones. Codes are scattered,
// so each write to SQLite rewrites most of an index, however few rows it has.
func Paced(follower eventlog.Follower[*pb.LinkEvent], rest time.Duration) eventlog.Follower[*pb.LinkEvent] {
	var since traffic
	decode := follower.Decode
	follower.Decode = func(message eventlog.Message) (*pb.LinkEvent, error) {
		event, err := decode(message)
		since.add(event, len(message.Data))
		return event, err
	}
	follower.Pace.Longer = func() time.Duration {
		seen := since
		since = traffic{}
		// Other owners who write much would be held back by the events that the link store lacks.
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
