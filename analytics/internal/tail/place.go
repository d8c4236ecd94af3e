package tail

import (
	"context"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/eventlog"
	"waypost/internal/mesh"
	"waypost/internal/retry"
)

// Holds reports whether a place can have come from the log as it is now.
func Holds(ctx context.Context, origin *mesh.Origin, log eventlog.Log, place store.Place) (bool, error) {
	if place.Sequence == 0 {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	message, err := eventlog.Get(ctx, origin, log, place.Sequence)
	if err != nil {
		return false, err
	}
	if message != nil {
		return place.Checksum == 0 || PlaceOf(*message) == place, nil
	}
	head, err := eventlog.LocalHead(ctx, origin, log)
	return err == nil && place.Sequence <= head.Sequence, err
}

// Gather follows a write that began at a time: it lets more messages arrive until
// the store's pace allows the next, unless the write was full enough to suggest a backlog.
func Gather(ctx context.Context, began time.Time, pace time.Duration, full bool) {
	if rest := pace - time.Since(began); rest > 0 && !full {
		retry.Pause(ctx, rest)
	}
}
