package decide

import (
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// maxMembers bounds an owner's memberships and invitations together.
const maxMembers = 10_000

var errNoSuchMember = problem.NotFound("there is no such member")

// People is the part of the control state that decisions about people read.
type People interface {
	Member(id string) (control.Member, bool)
	EndedMember(id string) (control.Member, bool)
	Memberships(personID string) []control.Member
	MemberIDs(personID string) []string
	InvitationsTo(email string) []control.Member
	UnacceptedInvitationIDs(email string) []string
	MemberCount(owner string) int
	CheckOpen(member control.Member, now time.Time) error
	Person(id string) *pb.Person
	PeopleBroughtBy(owner string) int
	PersonErasure(id string) (control.Erasure, bool)
	SessionEnded(principalID string, until time.Time) bool
}

func checkRole(role pb.Scope) error {
	if access.RoleName(role) == "" || role == pb.Scope_SCOPE_ADMIN {
		return problem.Invalid("role", "role must be viewer, editor or manager")
	}
	return nil
}

func checkRoomIn(state Accounts, owner string) error {
	if _, erased := state.ErasureOf(control.Target{Owner: owner}); erased || !state.HasOwner(owner) {
		return problem.NotFound("there is no owner %.80q", owner)
	}
	if state.MemberCount(owner) >= maxMembers {
		return problem.Conflict("", "this owner has reached the limit of %d members and invitations: remove one", maxMembers)
	}
	return nil
}

func (c Context) invite(state Accounts, event *pb.ControlEvent, invitation *pb.Invitation) (*pb.ControlEvent, error) {
	if err := access.Check(c.Principal, access.ManagePeople, access.Resource{Owner: invitation.GetOwner()}); err != nil {
		return nil, err
	}
	if err := checkRole(invitation.GetRole()); err != nil {
		return nil, err
	}
	if _, exists := state.Member(invitation.GetMemberId()); exists {
		return nil, nil // An earlier try of this command has appended it.
	}
	event.Change = &pb.ControlEvent_MemberInvited{MemberInvited: invitation}
	return event, checkRoomIn(state, invitation.GetOwner())
}

// join decides for the console, which has checked the invitation's token or the issuer's word. The event's
// actor is the person.
func (c Context) join(state Accounts, event *pb.ControlEvent, asked *pb.Joining) (*pb.ControlEvent, error) {
	if err := c.checkMayJoin(state, asked); err != nil {
		return nil, err
	}
	for _, member := range state.Memberships(asked.GetPersonId()) {
		if member.Owner == asked.GetOwner() {
			return nil, problem.Conflict("", "you belong to %s already", member.Owner)
		}
	}
	joining := proto.CloneOf(asked)
	if state.Person(joining.GetPersonId()) != nil {
		joining.Person = nil
	} else if err := checkNewPerson(state, joining); err != nil {
		return nil, err
	}
	if joining.Person != nil {
		joining.Person.CreatedAt = event.GetAt()
		joining.Person.FirstOwner = joining.GetOwner()
	}
	event.Actor = &pb.Actor{Owner: joining.GetOwner(), PersonId: joining.GetPersonId(), MemberId: joining.GetMemberId()}
	event.Change = &pb.ControlEvent_MemberJoined{MemberJoined: joining}
	return event, nil
}

func (c Context) checkMayJoin(state Accounts, joining *pb.Joining) error {
	if role := joining.GetGroupRole(); role != pb.Scope_SCOPE_UNSPECIFIED {
		if err := checkRole(role); err != nil {
			return err
		}
		return checkRoomIn(state, joining.GetOwner())
	}
	member, found := state.Member(joining.GetMemberId())
	if !found || member.Owner != joining.GetOwner() {
		return control.ErrUnknownInvitation
	}
	return state.CheckOpen(member, c.Now)
}

func checkNewPerson(state Accounts, joining *pb.Joining) error {
	if _, erased := state.PersonErasure(joining.GetPersonId()); erased || joining.GetPerson() == nil {
		return problem.New(http.StatusUnauthorized, "", "this person is not known")
	}
	if state.PeopleBroughtBy(joining.GetOwner()) >= maxPeopleBrought {
		return problem.Conflict("", "this owner has reached the limit of %d new people: an admin can erase those who have left", maxPeopleBrought)
	}
	return nil
}

func (c Context) changeRole(state Accounts, event *pb.ControlEvent, asked *pb.RoleChange) (*pb.ControlEvent, error) {
	if err := access.Check(c.Principal, access.ManagePeople, access.Resource{Owner: asked.GetOwner()}); err != nil {
		return nil, err
	}
	member, found := state.Member(asked.GetMemberId())
	if !found || member.Owner != asked.GetOwner() {
		return nil, errNoSuchMember
	}
	if member.Role == asked.GetRole() {
		return nil, nil
	}
	event.Change = &pb.ControlEvent_RoleChanged{RoleChanged: &pb.RoleChange{
		MemberId: member.ID, Owner: member.Owner, PersonId: member.PersonID, Role: asked.GetRole(), Revision: member.Revision + 1,
	}}
	return event, checkRole(asked.GetRole())
}

func (c Context) removeMember(state Accounts, event *pb.ControlEvent, asked *pb.Removal) (*pb.ControlEvent, error) {
	if err := access.Check(c.Principal, access.RemovePerson, access.Resource{Owner: asked.GetOwner()}); err != nil {
		return nil, err
	}
	if len(asked.GetMemberIds()) != 1 {
		return nil, errNoSuchMember
	}
	id := asked.GetMemberIds()[0]
	if ended, found := state.EndedMember(id); found && ended.Owner == asked.GetOwner() {
		return nil, nil
	}
	member, found := state.Member(id)
	if !found || member.Owner != asked.GetOwner() {
		return nil, errNoSuchMember
	}
	removal := &pb.Removal{Owner: member.Owner, PersonId: member.PersonID, MemberIds: []string{id}}
	others := state.Memberships(member.PersonID)
	// A spare invitation would let them back in. Waypost itself ends only what a group gave.
	if member.PersonID != "" && !access.May(c.Principal, access.Maintain, access.Resource{}) {
		addresses := []string{state.Person(member.PersonID).GetEmail(), member.Invitation.GetEmail()}
		for _, email := range slices.Compact(addresses) {
			others = append(others, state.InvitationsTo(email)...)
		}
	}
	for _, other := range others {
		if other.Owner == member.Owner && other.ID != id {
			removal.MemberIds = append(removal.MemberIds, other.ID)
		}
	}
	event.Change = &pb.ControlEvent_MemberRemoved{MemberRemoved: removal}
	return event, nil
}
