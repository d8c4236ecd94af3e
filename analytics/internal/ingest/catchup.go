package ingest

import (
	"context"
	"math"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
)

const catchUpEvery = 50 * time.Millisecond

// CatchUp returns when the store holds what this region's copy of the log held at
// the call, whichever process counts it. It gives false if ctx ends first.
func (in *Ingester) CatchUp(ctx context.Context) bool {
	goal := uint64(math.MaxUint64)
	return retry.Forever(ctx, in.logger, "catch up with the click log", func() error {
		for {
			done, err := in.reachedGoal(ctx, &goal)
			if done || err != nil {
				return err
			}
			if !retry.Pause(ctx, catchUpEvery) {
				return ctx.Err()
			}
		}
	})
}

// reachedGoal lowers the goal to the log's end, which falls if the log is replaced.
func (in *Ingester) reachedGoal(ctx context.Context, goal *uint64) (bool, error) {
	stream, err := in.origin.Copy.Stream(ctx, string(eventlog.Clicks))
	if err != nil {
		return false, err
	}
	state := stream.CachedInfo().State
	*goal = min(*goal, state.LastSeq)
	if state.Msgs == 0 || state.FirstSeq > *goal {
		return true, nil // Nothing up to the goal is left to count.
	}
	progress, err := in.store.ClickProgress(ctx, in.origin.ID)
	if err != nil || progress.Sequence < *goal {
		return false, err
	}
	return eventlog.Holds(ctx, in.origin, eventlog.Clicks, progress.Place)
}
