package linkview

import (
	"context"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/views/linkstore"
)

// Switch moves the view to another store, as soon as a projector has brought that one within
// reach of the tail. No lookup fails or goes back in time. Those under way may still use the old store.
func (v *View) Switch(ctx context.Context, store linkstore.Store) error {
	if err := linkstore.CheckLogs(ctx, v.logger, store, v.mesh); err != nil {
		return err
	}
	for {
		switched := v.trySwitch(ctx, store)
		if switched {
			return nil
		}
		if !retry.Pause(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (v *View) trySwitch(ctx context.Context, store linkstore.Store) bool {
	checkpoints, err := store.Checkpoints(ctx)
	if err != nil || v.Ready() != nil {
		return false
	}
	v.switching.Lock()
	defer v.switching.Unlock()
	return v.tail.rebase(checkpoints, func() { v.current.Store(&store) })
}

func (v *View) store() linkstore.Store { return *v.current.Load() }
