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
	for _, cursor := range v.Cursors {
		if _, err := linkstore.Resume(ctx, v.logger, store, cursor.Origin); err != nil {
			return err
		}
	}
	for !v.trySwitch(ctx, store) {
		if !retry.Pause(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (v *View) trySwitch(ctx context.Context, store linkstore.Store) bool {
	checkpoints, err := store.Checkpoints(ctx)
	v.switching.Lock()
	defer v.switching.Unlock()
	return err == nil && v.Ready() == nil && v.tail.rebase(checkpoints, func() { v.current.Store(&store) })
}

func (v *View) store() linkstore.Store { return *v.current.Load() }
