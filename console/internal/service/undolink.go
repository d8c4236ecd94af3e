package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/protobuf/proto"

	"waypost/console/internal/past"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	// undoAttempts is how often a link that changes meanwhile is looked at.
	undoAttempts = 3
	// undoWeight is what a link takes of the owner's room for bulk items, beside its own size.
	undoWeight = 32 << 10
)

var errHomeUnreachable = errors.New("the link's home is out of reach")

// undoLink gives nil for an erased link.
func (u *Undo) undoLink(ctx context.Context, l touched) (result *api.UndoneLink) {
	err := WaitOutLimits(ctx, longestLimitWait, func() error {
		release, err := u.service.Reserve(ctx, u.who, undoWeight+8*l.size)
		if err != nil {
			return err
		}
		defer release()
		for range undoAttempts {
			result, err = u.attempt(ctx, l)
			if !isOvertaken(err) {
				break
			}
		}
		return err
	})
	if err == nil {
		return result
	}
	detail := "the link could not be read: run the undo again"
	if refusal := problem.As(err); refusal != nil {
		detail = refusal.Message
	} else if ctx.Err() == nil {
		u.service.logger.Warn("could not undo a link", "error", err)
	}
	return &api.UndoneLink{Code: u.service.CodeOf(l.key), Outcome: api.UndoFailed, Detail: detail}
}

// isOvertaken reports whether a change was refused because the link was changed, deleted or handed over after it was read.
func isOvertaken(err error) bool {
	status := problem.Status(err)
	return status == http.StatusPreconditionFailed || status == http.StatusGone || status == http.StatusNotFound
}

// attempt decides on the link as it is now, and changes it only if it is still so.
func (u *Undo) attempt(ctx context.Context, l touched) (*api.UndoneLink, error) {
	s := u.service
	current, err := s.resolve(ctx, u.who, l.key)
	if current == nil || s.isErased(current) {
		return nil, err
	}
	if !access.MaySee(u.who, current) {
		return &api.UndoneLink{Code: s.CodeOf(l.key), Outcome: api.UndoMoved, Detail: "it belongs to another owner now"}, nil
	}
	trace, err := past.TraceOf(ctx, meteredHistory{s, u.who.Owner}, current, u.filter.Actor, u.filter.Since)
	if err != nil {
		return nil, err
	}
	result := u.plan(current, trace)
	result.Code = s.CodeOf(l.key)
	if result.Outcome != api.UndoRestored && result.Outcome != api.UndoDeleted {
		return result, nil
	}
	err = u.takeBack(ctx, current, trace)
	if errors.Is(err, errHomeUnreachable) {
		detail := fmt.Sprintf("region %s did not answer: run the undo again once it is back", s.mesh.RegionName(current.GetOrigin()))
		return &api.UndoneLink{Code: result.Code, Outcome: api.UndoUnreachable, Detail: detail, Version: result.Version}, nil
	}
	return result, err
}

// plan says what is to become of a link.
func (u *Undo) plan(current *pb.LinkEvent, trace past.Trace) *api.UndoneLink {
	result := &api.UndoneLink{Version: trace.Before.GetVersion()}
	earlierOwner := cmp.Or(trace.Before, trace.First, current).GetOwner()
	switch {
	case earlierOwner != current.GetOwner():
		result.Outcome = api.UndoMoved
		result.Detail = fmt.Sprintf("it was handed over from %s to %s", earlierOwner, current.GetOwner())
	case trace.Undone(current):
		result.Outcome = api.UndoUnchanged
	case trace.Other != nil:
		result.Outcome = api.UndoLeft
		result.ChangedBy = new(u.service.actorOf(trace.Other.GetActor()))
		result.Detail = fmt.Sprintf("also changed by %q, in version %d", result.ChangedBy.Name, trace.Other.GetVersion())
		if access.ActorID(current.GetActor()) == u.filter.Actor {
			result.Detail += "; a later change that you meant to undo is still in force"
		}
	case trace.WasGone():
		result.Outcome = api.UndoDeleted
	default:
		result.Outcome = api.UndoRestored
		result.Fields = past.ChangedFields(current, trace.Before)
		result.LongURL = trace.Before.GetSettings().GetLongUrl()
	}
	gained := current.GetPulled().GetCount() - trace.Before.GetPulled().GetCount()
	if trace.First != nil && gained > 0 && result.Detail == "" {
		result.Detail = fmt.Sprintf("%d imported visits stay in its stats", gained)
		if result.Outcome == api.UndoUnchanged {
			result.Outcome = api.UndoLeft
		}
	}
	return result
}

// takeBack makes the link as it was. In a dry run it only checks that the link's home is within reach.
func (u *Undo) takeBack(ctx context.Context, current *pb.LinkEvent, trace past.Trace) error {
	home := u.service.view.Cursors.Of(current.GetOrigin())
	switch {
	case home == nil || !home.Reachable(): // Otherwise each of its links would wait for a timeout.
		return errHomeUnreachable
	case u.Summary.DryRun:
		return nil
	}
	before := trace.Before.GetVersion()
	if !trace.WasGone() {
		_, err := u.send(ctx, current, restoring(current, before), before)
		return err
	}
	// A link that goes back to being deleted gets its settings back first, or its next restore would bring the actor's.
	// This step takes back no version, so a second run still finds the link to delete.
	if trace.Before != nil && !proto.Equal(trace.Before.GetSettings(), current.GetSettings()) {
		restored, err := u.send(ctx, current, restoring(current, before), current.GetVersion())
		switch {
		case err == nil:
			current = restored
		case problem.Status(err) != http.StatusUnprocessableEntity: // A destination that is forbidden now must not keep it live.
			return err
		}
	}
	deletion := &pb.DeleteLink{Key: current.GetKey(), IfMatch: stillAt(current)}
	_, err := u.send(ctx, current, &pb.Command{Action: &pb.Command_DeleteLink{DeleteLink: deletion}}, before)
	return err
}

func stillAt(current *pb.LinkEvent) *pb.Precondition {
	return &pb.Precondition{Versions: []uint64{current.GetVersion()}}
}

func restoring(current *pb.LinkEvent, version uint64) *pb.Command {
	restore := &pb.RestoreLink{Key: current.GetKey(), IfMatch: stillAt(current), Version: version}
	return &pb.Command{Action: &pb.Command_RestoreLink{RestoreLink: restore}}
}

// send has the link's home decide a command that takes back the versions after backTo.
func (u *Undo) send(ctx context.Context, current *pb.LinkEvent, command *pb.Command, backTo uint64) (*pb.LinkEvent, error) {
	home := u.service.view.Cursors.Of(current.GetOrigin())
	command.Actor = u.who.Actor()
	command.Undoing = &pb.Undoing{ActorId: u.filter.Actor, BackTo: backTo}
	result, err := rpc.Send(ctx, home.Origin, command)
	if errors.Is(err, rpc.ErrNoAnswer) {
		return nil, errHomeUnreachable
	}
	waiting, cancel := context.WithTimeout(ctx, ownWritesDelay)
	defer cancel()
	// A view that lags changes no result: the next attempt is refused again, or the change shows a moment later.
	if isOvertaken(err) {
		_ = home.Sync(waiting)
	} else if err == nil {
		_ = home.Wait(waiting, result.GetPosition().GetSequence())
	}
	return result.GetLink(), err
}
