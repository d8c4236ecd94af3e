package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// erasures holds the ids of those that this region had finished when the backup began. Any other
// can have content in the backup, whoever has confirmed it by the time that the control logs are
// read. So its confirmations are left out, and a restored system does its steps again.
type erasures map[string]bool

func (s Source) finishedErasures(ctx context.Context) (erasures, error) {
	head, err := eventlog.LocalHead(ctx, s.Mesh.Local, eventlog.Control)
	if err != nil {
		return nil, err
	}
	finished := erasures{}
	return finished, s.read(ctx, s.Mesh.Local, eventlog.Control, 0, head.Sequence, func(message eventlog.Message) error {
		event, err := decodeControl(message.Data)
		confirmed := event.GetErasureConfirmed()
		step := control.Step(confirmed.GetStep())
		if step == control.StatsErased || step == control.PersonErased { // The last steps.
			for _, id := range confirmed.GetErasureIds() {
				finished[id] = true
			}
		}
		return err
	})
}

// confirmOnly removes unfinished erasures from a confirmation. The event itself stays, to keep its sequence.
func (finished erasures) confirmOnly(data []byte) ([]byte, error) {
	event, err := decodeControl(data)
	step := event.GetErasureConfirmed()
	unfinished := func(id string) bool { return !finished[id] }
	if err != nil || !slices.ContainsFunc(step.GetErasureIds(), unfinished) {
		return data, err
	}
	step.ErasureIds = slices.DeleteFunc(step.ErasureIds, unfinished)
	return proto.Marshal(event)
}

func decodeControl(data []byte) (*pb.ControlEvent, error) {
	event := new(pb.ControlEvent)
	if err := errors.Join(proto.Unmarshal(data, event), link.CheckReader(event.GetMinReader())); err != nil {
		return nil, fmt.Errorf("a control event: %w", err)
	}
	return event, nil
}
