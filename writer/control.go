package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
	"waypost/writer/internal/clock"
	"waypost/writer/internal/decide"
)

// changeControl decides a command about owners, keys, domains, blocks or erasures, and appends its event.
func (w *Writer) changeControl(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	command := decision.Command
	// Only the first region gives out names, so that two regions never give the same one.
	if first := w.config.Mesh.DefaultHome(); at.ID != first.ID {
		if command.GetSetDomain() != nil {
			return nil, problem.Unavailable("domains are registered in region %s, and this is %s", first.Name, at.Name)
		}
		if command.GetCreateOwner() != nil {
			return w.forwardNewOwner(ctx, first, decision)
		}
	}
	result := &pb.CommandResult{}
	if key := cmp.Or(command.GetBlockLink().GetKey(), command.GetUnblockLink().GetKey(), command.GetErase().GetKey()); key != nil {
		found, err := w.findLink(ctx, link.KeyOf(key), decision.Principal)
		if err != nil {
			return nil, err
		}
		result.Link = found
		decision.Link = found
	}
	release, err := at.control.acquire(ctx, decision.Principal.Owner)
	if err != nil {
		return nil, err
	}
	defer release()
	for {
		event, sequence, err := w.tryControl(ctx, at, decision)
		if errors.Is(err, eventlog.ErrConflict) {
			w.conflicts.Inc()
			continue
		}
		result.Control = event
		result.Position = &pb.Position{Log: string(eventlog.Control), Origin: at.ID, Sequence: sequence}
		return result, err
	}
}

// forwardNewOwner has the first region's writer add an owner. Consoles send the command to their own region.
func (w *Writer) forwardNewOwner(ctx context.Context, first *mesh.Origin, decision decide.Context) (*pb.CommandResult, error) {
	// A name that is invalid, or known to be taken, needs no other region.
	if _, err := decision.Control(w.config.Control); err != nil {
		return nil, err
	}
	result, err := rpc.Send(ctx, first, &pb.Command{Actor: decision.Principal.Actor(), Action: decision.Command.GetAction()})
	if errors.Is(err, rpc.ErrNoAnswer) {
		return nil, problem.Unavailable("owners are added in region %s, which did not answer: look whether this one was, then try again", first.Name)
	}
	return result, err
}

// awaitNames catches up with the first region if the command names a domain or an owner that is not
// known here, since it may have been added a moment ago. If that fails, the name counts as unknown.
func (w *Writer) awaitNames(ctx context.Context, command *pb.Command) {
	state := w.config.Control
	domain := cmp.Or(command.GetCreateLink().GetDomain(), command.GetSetOwner().GetDefaultDomain())
	owner := cmp.Or(command.GetCreateLink().GetOwner(), command.GetCreateKey().GetOwner(),
		command.GetBlockLink().GetOwner(), command.GetErase().GetOwner(), command.GetInvite().GetOwner(), command.GetCreateShare().GetOwner(),
		command.GetHandOverLink().GetOwner(), command.GetSetOwner().GetOwner(), command.GetSetWebhook().GetValues().GetOwner())
	if !state.Domains().Serves(domain) || owner != "" && !state.HasOwner(owner) {
		_ = state.Cursors.Of(w.config.Mesh.DefaultHome().ID).Sync(ctx)
	}
}

// tryControl decides on the whole of this origin's control log, and appends unless that has grown since.
func (w *Writer) tryControl(ctx context.Context, at *home, decision decide.Context) (*pb.ControlEvent, uint64, error) {
	cursor := w.config.Control.Cursors.Of(at.ID)
	if err := cursor.Sync(ctx); err != nil {
		return nil, 0, err
	}
	last := cursor.Sequence()
	decision.Now = clock.Now()
	decision.Domains = w.config.Control.Domains()
	event, err := decision.Control(w.config.Control)
	if event == nil || err != nil {
		return nil, last, err
	}
	data, err := proto.Marshal(event)
	if err != nil {
		return nil, 0, fmt.Errorf("encode an event: %w", err)
	}
	sequence, err := eventlog.AppendControl(ctx, at.Origin, last, data)
	return event, sequence, err
}
