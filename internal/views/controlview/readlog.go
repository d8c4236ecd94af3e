package controlview

import (
	"context"

	"waypost/internal/base/giveway"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// ReadLog visits every event in this region's copy of an origin's log, and gives the last sequence.
// It is not for a request.
func (v *View) ReadLog(ctx context.Context, origin *mesh.Origin, visit func(sequence uint64, event *pb.ControlEvent)) (uint64, error) {
	head, err := eventlog.LocalHead(ctx, origin, eventlog.Control)
	if err != nil {
		return 0, err
	}
	var loop giveway.Loop
	return head.Sequence, eventlog.Read(ctx, v.logger, origin, eventlog.Control, 0, head.Sequence, func(messages []eventlog.Message) error {
		for _, message := range messages {
			event, err := decode(message)
			if err != nil {
				return err
			}
			visit(message.Sequence, event)
		}
		loop.Step(ctx)
		return nil
	})
}
