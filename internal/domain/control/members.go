package control

import (
	"cmp"
	"slices"
	"time"

	"waypost/internal/domain/access"
	pb "waypost/proto"
)

// Member is a person's place in an owner, or an invitation to take one.
type Member struct {
	ID, Owner string
	Role      pb.Scope
	// Revision counts the changes of role.
	Revision  uint64
	CreatedAt time.Time
	// PersonID is empty until the invitation is accepted.
	PersonID string
	JoinedAt time.Time
	// FromGroup marks a membership that a group at the sign-on provider gives. It has no invitation.
	FromGroup bool
	// Invitation is nil for a membership from a group.
	Invitation *pb.Invitation
	InvitedBy  *pb.Actor
}

// memberRecord gathers a membership's events, which can arrive from their regions in any order.
type memberRecord struct {
	Member
	// born is zero until the first event, an invitation or a group's joining, has arrived.
	born      birth
	joinEvent string
	removed   bool
	// inForce and retired say what has been done about the record so far.
	inForce, retired bool
}

type memberSet map[*memberRecord]struct{}

type members struct {
	byID map[string]*memberRecord
	// ofOwner has those in force. ofPerson has ended ones too, until they are forgotten.
	ofOwner, ofPerson map[string]memberSet
	// invited has the invitations that are neither accepted nor withdrawn, by address.
	invited map[string]memberSet
	live    int
}

func newMembers() members {
	return members{
		byID: map[string]*memberRecord{}, ofOwner: map[string]memberSet{}, ofPerson: map[string]memberSet{}, invited: map[string]memberSet{},
	}
}

func (m *members) record(id string) *memberRecord {
	if m.byID[id] == nil {
		m.byID[id] = &memberRecord{Member: Member{ID: id}}
	}
	return m.byID[id]
}

func (r *memberRecord) begin(event *pb.ControlEvent, born birth, owner string, role pb.Scope) {
	r.born = born
	r.Owner = owner
	r.CreatedAt = event.GetAt().AsTime()
	if r.Revision == 0 {
		r.Role = role
	}
}

func (s *State) invite(event *pb.ControlEvent, born birth) {
	invitation := event.GetMemberInvited()
	record := s.members.record(invitation.GetMemberId())
	if record.born != (birth{}) {
		return
	}
	record.begin(event, born, invitation.GetOwner(), invitation.GetRole())
	record.Invitation = invitation
	record.InvitedBy = event.GetActor()
	addToSet(s.members.invited, invitation.GetEmail(), record)
	s.settle(record)
}

func (s *State) join(event *pb.ControlEvent, born birth) {
	joining := event.GetMemberJoined()
	if person := joining.GetPerson(); person != nil {
		s.people.set(person, event.GetId())
	}
	record := s.members.record(joining.GetMemberId())
	switch record.joinEvent {
	case "":
		record.joinEvent = event.GetId()
		record.PersonID = joining.GetPersonId()
		record.JoinedAt = event.GetAt().AsTime()
		addToSet(s.members.ofPerson, record.PersonID, record)
	case event.GetId():
		return
	default:
		// An invitation works once. Used in two regions at the same time, it works for neither.
		record.removed = true
	}
	if role := joining.GetGroupRole(); role != pb.Scope_SCOPE_UNSPECIFIED {
		record.begin(event, born, joining.GetOwner(), role)
		record.FromGroup = true
	}
	s.settle(record)
}

func (s *State) changeRole(change *pb.RoleChange) {
	record := s.members.record(change.GetMemberId())
	switch {
	case change.GetRevision() > record.Revision:
		record.Revision = change.GetRevision()
		record.Role = change.GetRole()
	case change.GetRevision() == record.Revision:
		record.Role = access.Lesser(record.Role, change.GetRole())
	}
}

func (s *State) removeMembers(ids []string) {
	for _, id := range ids {
		record := s.members.record(id)
		record.removed = true
		s.settle(record)
	}
}

func (s *State) isErased(record *memberRecord) bool {
	return s.people.erasedMembers[record.ID] || s.people.isErased(record.PersonID)
}

// settle brings the indexes up to date with a record, and has one that has ended forgotten in time.
func (s *State) settle(record *memberRecord) {
	erased := s.isErased(record)
	ended := record.removed || erased
	if ended || record.PersonID != "" {
		removeFromSet(s.members.invited, record.Invitation.GetEmail(), record)
	}
	if erased {
		record.Invitation = nil
	}
	if record.born == (birth{}) || record.retired {
		return
	}
	if !record.inForce {
		record.inForce = true
		s.members.live++
		addToSet(s.members.ofOwner, record.Owner, record)
	}
	if !ended {
		return
	}
	record.inForce = false
	record.retired = true
	s.members.live--
	removeFromSet(s.members.ofOwner, record.Owner, record)
	s.ended.add(record.born, func() {
		delete(s.members.byID, record.ID)
		removeFromSet(s.members.ofPerson, record.PersonID, record)
	})
}

// Member finds a membership or an invitation that has not ended.
func (s *State) Member(id string) (Member, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if record := s.members.byID[id]; record != nil && record.inForce {
		return record.Member, true
	}
	return Member{}, false
}

// EndedMember finds a membership or an invitation that has ended, until it is forgotten.
func (s *State) EndedMember(id string) (Member, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if record := s.members.byID[id]; record != nil && record.retired {
		return record.Member, true
	}
	return Member{}, false
}

// Members lists an owner's memberships and invitations, oldest first.
func (s *State) Members(owner string) []Member {
	list := s.inForce(s.members.ofOwner, owner)
	slices.SortFunc(list, oldestFirst)
	return list
}

// Memberships lists a person's, in the order in which they joined.
func (s *State) Memberships(personID string) []Member {
	list := s.inForce(s.members.ofPerson, personID)
	slices.SortFunc(list, func(a, b Member) int { return cmp.Or(a.JoinedAt.Compare(b.JoinedAt), oldestFirst(a, b)) })
	return list
}

func (s *State) inForce(sets map[string]memberSet, name string) (list []Member) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for record := range sets[name] {
		if record.inForce {
			list = append(list, record.Member)
		}
	}
	return list
}

func oldestFirst(a, b Member) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

// MemberCount is the length of Members.
func (s *State) MemberCount(owner string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.members.ofOwner[owner])
}

// MemberIDs lists a person's memberships, with the ended ones that are not yet forgotten.
func (s *State) MemberIDs(personID string) (ids []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for record := range s.members.ofPerson[personID] {
		ids = append(ids, record.ID)
	}
	slices.Sort(ids)
	return ids
}
