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
		key := s.keys[KeyCreated(event).GetId()]
		if key == nil {
			return s.ownerImpliedBy(event)
		}
		return withAncestor(event, key)
	case *pb.ControlEvent_OwnerSet:
		needed = s.settings[change.OwnerSet.GetOwner()].GetId() == event.GetId()
	case *pb.ControlEvent_KeyRevoked:
		_, needed = s.revoked[change.KeyRevoked.GetKeyId()]
	case *pb.ControlEvent_LinkBlocked:
		needed = s.hasBlockLocked(TargetOf(change.LinkBlocked), event.GetId())
	case *pb.ControlEvent_LinkUnblocked:
		return s.withoutForgottenBlocks(event)
	case *pb.ControlEvent_MemberInvited:
		member := s.members.byID[change.MemberInvited.GetMemberId()]
		needed = member != nil && !s.isErased(member)
	case *pb.ControlEvent_MemberJoined:
		return s.neededOfJoining(event)
	case *pb.ControlEvent_RoleChanged:
		member := s.members.byID[change.RoleChanged.GetMemberId()]
		needed = member != nil && member.Revision == change.RoleChanged.GetRevision()
	case *pb.ControlEvent_MemberRemoved:
		return s.withoutForgottenMembers(event)
	case *pb.ControlEvent_PersonChanged:
		needed = s.people.byID[change.PersonChanged.GetId()].event == event.GetId()
	case *pb.ControlEvent_SessionEnded:
		needed = s.endedSessions.holds(change.SessionEnded)
	case *pb.ControlEvent_ShareCreated, *pb.ControlEvent_ShareRevoked:
		return s.withoutForgottenShares(event)
	case *pb.ControlEvent_WebhookSet, *pb.ControlEvent_WebhookDeleted, *pb.ControlEvent_WebhookNoted:
		return s.neededOfWebhook(event)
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
// Its findings stay, also without any block.
func (s *State) withoutForgottenBlocks(event *pb.ControlEvent) *pb.ControlEvent {
	ids := event.GetLinkUnblocked().GetBlockIds()
	remembered := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, lifted := s.lifted[id]
		return !lifted
	})
	if len(remembered) == 0 && len(event.GetLinkUnblocked().GetFindings()) == 0 {
		return nil
	}
	trimmed := proto.CloneOf(event)
	trimmed.GetLinkUnblocked().BlockIds = remembered
	return trimmed
}

// neededOfJoining keeps the membership until it is forgotten, and the person while this is their latest state.
func (s *State) neededOfJoining(event *pb.ControlEvent) *pb.ControlEvent {
	joining := event.GetMemberJoined()
	holdsMember := s.members.byID[joining.GetMemberId()] != nil
	holdsPerson := s.people.byID[joining.GetPersonId()].event == event.GetId()
	trimmed := proto.CloneOf(event)
	switch {
	case !holdsMember && !holdsPerson:
		return nil
	case !holdsMember:
		trimmed.Change = &pb.ControlEvent_PersonChanged{PersonChanged: joining.GetPerson()}
	case !holdsPerson:
		trimmed.GetMemberJoined().Person = nil
	}
	return trimmed
}

// withoutForgottenMembers trims a removal, as withoutForgottenBlocks does an unblock.
func (s *State) withoutForgottenMembers(event *pb.ControlEvent) *pb.ControlEvent {
	trimmed := proto.CloneOf(event)
	removal := trimmed.GetMemberRemoved()
	removal.MemberIds = slices.DeleteFunc(removal.MemberIds, func(id string) bool { return s.members.byID[id] == nil })
	if len(removal.MemberIds) == 0 {
		return nil
	}
	return trimmed
}
