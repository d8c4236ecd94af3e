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
	pb "waypost/proto"
	"waypost/writer/internal/clock"
	"waypost/writer/internal/decide"
)

// maxControlEvents bounds what every process holds in memory. Taking away is never refused.
const maxControlEvents = 1_000_000

func (w *Writer) changeControl(ctx context.Context, at *home, decision decide.Context) (*pb.CommandResult, error) {
	command, result := decision.Command, &pb.CommandResult{}
	if key := cmp.Or(command.GetBlockLink().GetKey(), command.GetUnblockLink().GetKey(), command.GetErase().GetKey()); key != nil {
		found, err := w.findLink(ctx, link.KeyOf(key), decision.Principal)
		if err != nil {
			return nil, err
		}
		result.Link = found
	}
	if first := w.config.Mesh.DefaultHome(); command.GetSetDomain() != nil && at.ID != first.ID {
		return nil, problem.Unavailable("domains are registered in region %s, and this is %s", first.Name, at.Name)
	}
	if err := at.control.acquire(ctx); err != nil {
		return nil, err
	}
	defer at.control.release()
	for {
		event, sequence, err := w.tryControl(ctx, at, decision)
		if !errors.Is(err, eventlog.ErrConflict) {
			result.Control, result.Position = event, &pb.Position{Log: string(eventlog.Control), Origin: at.ID, Sequence: sequence}
			return result, err
		}
		w.conflicts.Inc()
	}
}

func (w *Writer) tryControl(ctx context.Context, at *home, decision decide.Context) (*pb.ControlEvent, uint64, error) {
	cursor := w.config.Control.Cursors.Of(at.ID)
	if err := cursor.Sync(ctx); err != nil {
		return nil, 0, err
	}
	last := cursor.Sequence()
	decision.Now, decision.Domains = clock.Now(), w.config.Control.Domains()
	event, err := decision.Control(w.config.Control)
	if event == nil || err != nil {
		return nil, last, err
	}
	if last >= maxControlEvents && (event.GetOwnerCreated() != nil || event.GetKeyCreated() != nil || event.GetDomainSet() != nil) {
		return nil, 0, problem.Conflict("", "this region has reached the limit of %d changes to owners, keys, domains and blocks", maxControlEvents)
	}
	data, err := proto.Marshal(event)
	if err != nil {
		return nil, 0, fmt.Errorf("encode an event: %w", err)
	}
	sequence, err := eventlog.AppendControl(ctx, at.Origin, last, data)
	return event, sequence, err
}
