package linkstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Checkpoint says that a store holds every event of an origin's log up to a place.
type Checkpoint struct {
	Origin uint32
	eventlog.Place
}

// ErrOtherLog means that a store was built from events that the log does not have, as after a
// restore of the logs alone. Going on would skip new events for good.
var ErrOtherLog = errors.New("the link store and the log do not belong together: " +
	"start with an empty link store (remove links.db, or name a new keyspace), which is then rebuilt")

// CheckLogs fails with ErrOtherLog unless the store was built from these logs. It waits for both to answer.
func CheckLogs(ctx context.Context, logger *slog.Logger, store Store, m *mesh.Mesh) error {
	var mismatch error
	retry.Forever(ctx, logger, "find where the link store left off", func() error {
		checkpoints, err := store.Checkpoints(ctx)
		if err != nil {
			return err
		}
		for _, origin := range m.Origins {
			place := checkpoints[origin.ID]
			ok, err := eventlog.CanResume(ctx, origin, eventlog.Links, place)
			if err != nil {
				return err
			}
			if !ok {
				mismatch = fmt.Errorf("at event %d of region %s, %w", place.Sequence, origin.Name, ErrOtherLog)
			}
		}
		return nil
	})
	return cmp.Or(mismatch, ctx.Err())
}
