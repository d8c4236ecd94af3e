package erasure

import (
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	// manyTombstones in one write mean that an owner is being erased, and that more will follow.
	manyTombstones = 200
	// tombstoneRest gathers nearly a full write at the rate at which a writer seals.
	tombstoneRest = 7 * time.Second
)

// Paced has a follower make few, large writes while an owner's tombstones arrive. Codes are scattered,
// so each write to SQLite rewrites most of an index, however few rows it has.
func Paced(follower eventlog.Follower[*pb.LinkEvent]) eventlog.Follower[*pb.LinkEvent] {
	tombstones := 0
	decode := follower.Decode
	follower.Decode = func(message eventlog.Message) (*pb.LinkEvent, error) {
		event, err := decode(message)
		if link.Erased(event) {
			tombstones++
		}
		return event, err
	}
	follower.Pace.Longer = func() time.Duration {
		written := tombstones
		tombstones = 0
		if written < manyTombstones {
			return 0
		}
		return tombstoneRest
	}
	return follower
}
