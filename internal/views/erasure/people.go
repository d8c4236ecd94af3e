package erasure

import (
	"context"
	"fmt"

	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// extendRetiredLogs appends to the retired regions' control logs that are written here, as the confirmation
// does to this region's own. A log's last event cannot be removed, since readers wait for it.
func (e *Eraser) extendRetiredLogs(ctx context.Context, _ Due) error {
	for _, origin := range e.Mesh.Origins {
		if !origin.Hosted || !origin.Retired() {
			continue
		}
		nothing := &pb.ErasureStep{Step: string(control.PersonNoted)}
		_, err := rpc.Send(ctx, origin, &pb.Command{Actor: rpc.Itself(), Action: &pb.Command_ConfirmErasure{ConfirmErasure: nothing}})
		if err != nil {
			return err
		}
	}
	return nil
}

// erasePeople removes the events that say who the people are, from this region's control logs.
func (e *Eraser) erasePeople(ctx context.Context, due Due) error {
	invitations, err := e.invitationsOf(ctx, due)
	if err != nil {
		return err
	}
	// Invitations go first: only a later event says whose each one is, and a repeat needs that too.
	err = e.removeControl(ctx, func(event *pb.ControlEvent) bool { return invitations[event.GetMemberInvited().GetMemberId()] })
	if err != nil {
		return err
	}
	people := due.people()
	err = e.removeControl(ctx, func(event *pb.ControlEvent) bool {
		return people[event.GetPersonChanged().GetId()] || people[event.GetMemberJoined().GetPerson().GetId()]
	})
	if err != nil {
		return err
	}
	return e.Control.DropSnapshot(ctx)
}

func (d Due) people() map[string]bool {
	people := make(map[string]bool, len(d))
	for _, erasure := range d {
		people[erasure.Person] = true
	}
	return people
}

// invitationsOf reads the logs for the ids of the people's invitations, since the state forgets ended ones.
func (e *Eraser) invitationsOf(ctx context.Context, due Due) (map[string]bool, error) {
	people := due.people()
	invitations := due.people() // An erasure can name an invitation itself.
	for _, origin := range e.Mesh.Origins {
		_, err := e.Control.ReadLog(ctx, origin, func(_ uint64, event *pb.ControlEvent) {
			if joining := event.GetMemberJoined(); people[joining.GetPersonId()] {
				invitations[joining.GetMemberId()] = true
			}
			// A joining can be gone from its own log before this region has copied it.
			if erasure := event.GetPersonErased(); people[erasure.GetId()] {
				for _, id := range erasure.GetMemberIds() {
					invitations[id] = true
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return invitations, nil
}

func (e *Eraser) removeControl(ctx context.Context, covered func(*pb.ControlEvent) bool) error {
	for _, origin := range e.Mesh.Origins {
		if err := e.removeControlOf(ctx, origin, covered); err != nil {
			return err
		}
	}
	return nil
}

func (e *Eraser) removeControlOf(ctx context.Context, origin *mesh.Origin, covered func(*pb.ControlEvent) bool) error {
	var found []uint64
	last, err := e.Control.ReadLog(ctx, origin, func(sequence uint64, event *pb.ControlEvent) {
		if covered(event) {
			found = append(found, sequence)
		}
	})
	if err != nil {
		return err
	}
	if len(found) > 0 && found[len(found)-1] == last {
		return fmt.Errorf("the copy of region %s's control log has yet to catch up", origin.Name)
	}
	return eventlog.Remove(ctx, origin, eventlog.Control, found)
}
