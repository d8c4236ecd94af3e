package linkstore

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Checkpoint says that a store holds every event of an origin's log up to a sequence.
type Checkpoint struct {
	Origin   uint32
	Sequence uint64
	// Checksum is that event's, and tells the log from another that has grown as long.
	Checksum uint32
}

// CheckpointAt is the checkpoint of a store that holds everything through the message.
func CheckpointAt(origin uint32, message eventlog.Message) Checkpoint {
	return Checkpoint{Origin: origin, Sequence: message.Sequence, Checksum: crc32.ChecksumIEEE(message.Data)}
}

// ErrOtherLog means that a store was built from events that the log does not have, as after a
// restore of the logs alone. Going on would skip new events for good.
var ErrOtherLog = errors.New("the link store and the log do not belong together: " +
	"start with an empty link store (remove links.db, or name a new keyspace), which is then rebuilt")

// Resume finds where the store left off in an origin's log. It waits for both to answer.
func Resume(ctx context.Context, logger *slog.Logger, store Store, origin *mesh.Origin) (uint64, error) {
	var at Checkpoint
	var head eventlog.HeadInfo
	var last *eventlog.Message
	if !retry.Forever(ctx, logger, "find where the link store left off", func() error {
		checkpoints, err := store.Checkpoints(ctx)
		if at = checkpoints[origin.ID]; err != nil || at.Sequence == 0 {
			return err
		}
		if head, err = eventlog.LocalHead(ctx, origin, eventlog.Links); err == nil {
			last, err = eventlog.Get(ctx, origin, eventlog.Links, at.Sequence)
		}
		return err
	}) {
		return 0, ctx.Err()
	}
	// A mirror can be shorter for a while, when it is being filled again.
	if origin.Hosted && at.Sequence > head.Sequence || last != nil && CheckpointAt(origin.ID, *last) != at {
		return 0, fmt.Errorf("at event %d of region %s, %w", at.Sequence, origin.Name, ErrOtherLog)
	}
	return at.Sequence, nil
}
