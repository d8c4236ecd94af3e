package controlview

import (
	"context"
	"errors"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// newsWait bounds the wait for a key or a person that another process has only just added.
const newsWait = time.Second

// Lookup calls find, and if that fails with missing, catches up with the logs and calls it once more.
// It fails with a 503 if it cannot know.
func Lookup[T any](ctx context.Context, v *View, missing error, find func() (T, error)) (none T, _ error) {
	if err := v.Ready(); err != nil {
		return none, problem.Unavailable("cannot check keys: %v", err)
	}
	found, err := find()
	if !errors.Is(err, missing) {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, newsWait)
	defer cancel()
	if err := v.Cursors.Sync(ctx); err != nil {
		return none, problem.Unavailable("cannot check this key: the control log is out of reach")
	}
	return find()
}

// Authenticate finds who acts with a key's token. Its errors are problems: 401, or 503 if it cannot know.
func (v *View) Authenticate(ctx context.Context, token string) (access.Principal, error) {
	return Lookup(ctx, v, control.ErrUnknownKey, func() (access.Principal, error) {
		key, err := v.KeyOfToken(token)
		if err != nil {
			return access.Principal{}, err
		}
		return v.PrincipalOf(&pb.Actor{KeyId: key.ID})
	})
}

// Resume finds who acts with a session's token. Its errors are as Authenticate's.
func (v *View) Resume(ctx context.Context, token string) (access.Principal, error) {
	actor, session, err := v.OpenSession(token, time.Now())
	if err != nil {
		return access.Principal{}, err
	}
	return Lookup(ctx, v, control.ErrSessionEnded, func() (access.Principal, error) {
		return v.ResumeSession(actor, session)
	})
}
