package analytics

import (
	"context"
	"fmt"

	"waypost/internal/logs/eventlog"
)

// CanReplace fails if this role's store lacks clicks that old's has and the click logs no longer
// hold, so that totals would drop. Call it before Run, which would read past the gap.
func (a *Analytics) CanReplace(ctx context.Context, old *Analytics) error {
	for _, origin := range a.config.Mesh.Origins {
		stream, err := origin.Copy.Stream(ctx, string(eventlog.Clicks))
		if err != nil {
			return err
		}
		own, err := a.store.ClickProgress(ctx, origin.ID)
		if err != nil {
			return err
		}
		if own.Sequence+1 >= stream.CachedInfo().State.FirstSeq {
			continue
		}
		if theirs, err := old.store.ClickProgress(ctx, origin.ID); err != nil || theirs.Sequence > own.Sequence {
			return fmt.Errorf("it lacks clicks of region %s that have left the click log: fill a new store with `waypost rebuild`", origin.Name)
		}
	}
	return nil
}

// Close lets go of the store of a role that will not be run.
func (a *Analytics) Close() error { return a.store.Close() }
