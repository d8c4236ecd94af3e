package controlview

import "context"

// RenewSnapshot saves a snapshot, due or not.
func (v *View) RenewSnapshot(ctx context.Context) error { return v.renewSnapshot(ctx) }

// SnapshotIsDue reports whether KeepSnapshot would renew it now.
func (v *View) SnapshotIsDue(ctx context.Context) bool { return v.snapshotIsDue(ctx) }

// BeginFirstSnapshot makes a snapshot, and returns the function that saves it.
func (v *View) BeginFirstSnapshot(ctx context.Context) (save func() error, _ error) {
	next, err := v.compact(ctx, snapshot{})
	return func() error { return v.saveSnapshot(ctx, next, 0) }, err
}
