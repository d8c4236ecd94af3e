package control

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

// Needed gives what a snapshot must keep of an event that the state has had: the event itself, a
// smaller one, or nil. Applied in their order, the needed events give the same state.
//
// Every kind that is not named here is kept, also one that this build does not know. So a new kind
// needs a case only if its records end.
func (s *State) Needed(event *pb.ControlEvent) *pb.ControlEvent {
	s.mu.RLock()
	defer s.mu.RUnlock()
	needed := true
	switch change := event.GetChange().(type) {
	case *pb.ControlEvent_KeyCreated, *pb.ControlEvent_LimitedKeyCreated:
		if s.keys[KeyCreated(event).GetId()] == nil {
			return s.ownerImpliedBy(event)
		}
	case *pb.ControlEvent_KeyRevoked:
		_, needed = s.revoked[change.KeyRevoked.GetKeyId()]
	case *pb.ControlEvent_LinkBlocked:
		needed = s.hasBlockLocked(TargetOf(change.LinkBlocked), event.GetId())
	case *pb.ControlEvent_LinkUnblocked:
		return s.withoutForgottenBlocks(event)
	case *pb.ControlEvent_DomainSet:
		events := s.domainEvents[change.DomainSet.GetHost()]
		needed = slices.Contains([]string{events.last, events.restyle, events.beforeRestyle}, event.GetId())
	}
	if !needed {
		return nil
	}
	return event
}

// ownerImpliedBy stands in for a forgotten key that is the earliest sign of its owner.
func (s *State) ownerImpliedBy(event *pb.ControlEvent) *pb.ControlEvent {
	owner := s.owners[KeyCreated(event).GetOwner()]
	if !owner.CreatedAt.Equal(event.GetAt().AsTime()) {
		return nil
	}
	implied := proto.CloneOf(event)
	implied.Change = &pb.ControlEvent_OwnerCreated{OwnerCreated: &pb.Owner{Name: owner.Name}}
	return implied
}

// withoutForgottenBlocks trims an unblock. Its reader would wait for a forgotten block for good.
func (s *State) withoutForgottenBlocks(event *pb.ControlEvent) *pb.ControlEvent {
	ids := event.GetLinkUnblocked().GetBlockIds()
	remembered := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, lifted := s.lifted[id]
		return !lifted
	})
	if len(remembered) == 0 {
		return nil
	}
	trimmed := proto.CloneOf(event)
	trimmed.GetLinkUnblocked().BlockIds = remembered
	return trimmed
}
