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

// newKeyWait bounds the wait for a key that another process has only just made.
const newKeyWait = time.Second

// Authenticate finds who acts with a key's token. Its errors are problems: 401, or 503 if it cannot know.
func (v *View) Authenticate(ctx context.Context, token string) (access.Principal, error) {
	if err := v.Ready(); err != nil {
		return access.Principal{}, problem.Unavailable("cannot check keys: %v", err)
	}
	key, err := v.KeyOfToken(token)
	if errors.Is(err, control.ErrUnknownKey) {
		ctx, cancel := context.WithTimeout(ctx, newKeyWait)
		defer cancel()
		if err := v.Cursors.Sync(ctx); err != nil {
			return access.Principal{}, problem.Unavailable("cannot check this key: the control log is out of reach")
		}
		key, err = v.KeyOfToken(token)
	}
	return v.principal(key, err)
}

// Resume finds who acts with a session. Its errors are as Authenticate's.
func (v *View) Resume(session string) (access.Principal, error) {
	if err := v.Ready(); err != nil {
		return access.Principal{}, problem.Unavailable("cannot check keys: %v", err)
	}
	return v.principal(v.KeyOfSession(session, time.Now()))
}

func (v *View) principal(key control.Key, err error) (access.Principal, error) {
	if err != nil {
		return access.Principal{}, err
	}
	who, err := v.PrincipalOf(&pb.Actor{KeyId: key.ID})
	who.Suspension = nil
	return who, err
}
