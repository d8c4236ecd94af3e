package controlview

import (
	"context"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

var errCannotCheckShare = problem.Unavailable("cannot tell whether this share exists, since a part of the system is out of reach; try again")

// Bearer is Authenticate for a request's token, which can also be a share's.
func (v *View) Bearer(ctx context.Context, token string) (access.Principal, error) {
	if !control.IsShareToken(token) {
		return v.Authenticate(ctx, token)
	}
	id, _ := v.HashShareToken(token)
	if err := v.AwaitShare(ctx, id); err != nil {
		return access.Principal{}, err
	}
	return v.ReaderWith(token, time.Now())
}

// AwaitShare catches up with the logs if a share is not known, since another process may only just have
// made it. It fails only if it cannot tell whether the share exists.
func (v *View) AwaitShare(ctx context.Context, id string) error {
	if v.Ready() != nil {
		return errCannotCheckShare
	}
	if v.KnowsShare(id) {
		return nil
	}
	behind := v.Cursors.SyncWithin(ctx, newsWait)
	if len(behind) > 0 && !v.KnowsShare(id) {
		return errCannotCheckShare
	}
	return nil
}

// Admits reports whether a principal who was let in earlier, a share included, still would be.
func (v *View) Admits(who access.Principal) bool {
	if who.Share == nil {
		return v.State.Admits(who)
	}
	share, found := v.Share(who.Share.ID)
	return found && v.WhyStopped(share, time.Now()) == ""
}
