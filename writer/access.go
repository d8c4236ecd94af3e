package writer

import (
	"context"
	"net/http"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// newKeyWait bounds the wait for a key that was only just made, perhaps in another region.
const newKeyWait = time.Second

// principalOf finds out who sent a command. Of an actor it believes only the ids: the
// owner and the scope come from this writer's own control state.
func (w *Writer) principalOf(ctx context.Context, actor *pb.Actor) (access.Principal, error) {
	if access.ActorID(actor) == "" {
		system := access.System()
		if actor.GetKeyName() != system.KeyName || actor.GetOwner() != system.Owner {
			return access.Principal{}, problem.New(http.StatusUnauthorized, "", "this command names no API key")
		}
		return system, nil
	}
	if err := w.awaitActor(ctx, actor); err != nil {
		return access.Principal{}, err
	}
	return w.config.Control.PrincipalOf(actor)
}

// awaitActor catches up with the control logs if the key or the membership is not known yet. It fails only
// if it cannot tell whether they exist.
func (w *Writer) awaitActor(ctx context.Context, actor *pb.Actor) error {
	state := w.config.Control
	if err := state.Ready(); err != nil {
		return problem.Unavailable("cannot check keys: %v", err)
	}
	if state.Knows(actor) {
		return nil
	}
	behind := state.Cursors.SyncWithin(ctx, newKeyWait)
	if len(behind) > 0 && !state.Knows(actor) {
		return problem.Unavailable("cannot check this key: region %s's control log is out of reach", behind[0])
	}
	return nil
}
