package decide

import (
	"crypto/subtle"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// maxPeopleBrought bounds the people who began in one owner. They outlast their memberships, since the
// audit trail names them.
const maxPeopleBrought = 2 * maxMembers

// maxUnacceptedErased keeps an erasure's event small, however often owners have invited the address.
const maxUnacceptedErased = 10_000

var errNoSuchPerson = problem.NotFound("there is no such person")

// peopleEvent decides a command about members, people or sessions.
func (c Context) peopleEvent(state Accounts, event *pb.ControlEvent) (*pb.ControlEvent, error) {
	switch action := c.Command.GetAction().(type) {
	case *pb.Command_Invite:
		return c.invite(state, event, action.Invite)
	case *pb.Command_Join:
		return c.join(state, event, action.Join)
	case *pb.Command_ChangeRole:
		return c.changeRole(state, event, action.ChangeRole)
	case *pb.Command_RemoveMember:
		return c.removeMember(state, event, action.RemoveMember)
	case *pb.Command_ResetPassword:
		return resetPassword(state, event, action.ResetPassword)
	case *pb.Command_UpdatePerson:
		return updatePerson(state, event, action.UpdatePerson)
	case *pb.Command_ErasePerson:
		return erasePerson(state, event, action.ErasePerson.GetId())
	case *pb.Command_EndSession:
		end := &pb.SessionEnd{PrincipalId: c.Principal.ID(), Until: action.EndSession.GetUntil()}
		if state.SessionEnded(end.GetPrincipalId(), end.GetUntil().AsTime()) {
			return nil, nil
		}
		event.Change = &pb.ControlEvent_SessionEnded{SessionEnded: end}
		return event, nil
	}
	return nil, errUnknownCommand
}

// resetPassword ends the old password at once, since a reset often follows a leak.
func resetPassword(state Accounts, event *pb.ControlEvent, asked *pb.Person) (*pb.ControlEvent, error) {
	person := proto.CloneOf(state.Person(asked.GetId()))
	if person == nil {
		return nil, errNoSuchPerson
	}
	if person.GetIssuer() != "" {
		return nil, problem.Conflict("", "this person uses single sign-on, and has no password here")
	}
	person.Era++
	person.Verifier = nil
	person.ResetHash = asked.GetResetHash()
	person.ResetExpiresAt = asked.GetResetExpiresAt()
	event.Change = &pb.ControlEvent_PersonChanged{PersonChanged: person}
	return event, nil
}

// updatePerson decides for the console, as join does.
func updatePerson(state Accounts, event *pb.ControlEvent, update *pb.PersonUpdate) (*pb.ControlEvent, error) {
	person := proto.CloneOf(state.Person(update.GetPersonId()))
	switch {
	case person == nil:
		return nil, errNoSuchPerson
	case person.GetIssuer() != "":
		person.Email = update.GetEmail()
	case !proves(update.GetProof(), person):
		return nil, problem.Conflict("", "the password has been changed or reset meanwhile")
	default:
		person.Verifier = update.GetVerifier()
		person.ResetHash = nil
		person.ResetExpiresAt = nil
	}
	person.Revision++
	event.Actor = &pb.Actor{PersonId: person.GetId()}
	event.Change = &pb.ControlEvent_PersonChanged{PersonChanged: person}
	return event, nil
}

func proves(proof []byte, person *pb.Person) bool {
	wanted := person.GetVerifier()
	if len(wanted) == 0 {
		wanted = person.GetResetHash()
	}
	return subtle.ConstantTimeCompare(proof, wanted) == 1
}

func erasePerson(state Accounts, event *pb.ControlEvent, id string) (*pb.ControlEvent, error) {
	if _, asked := state.PersonErasure(id); asked {
		return nil, nil
	}
	member, open := state.Member(id)
	ended, withdrawn := state.EndedMember(id)
	isInvitation := open && member.PersonID == "" || withdrawn && ended.PersonID == ""
	if state.Person(id) == nil && !isInvitation {
		return nil, errNoSuchPerson
	}
	unaccepted := state.UnacceptedInvitationIDs(state.Person(id).GetEmail())
	memberIDs := append(state.MemberIDs(id), unaccepted[:min(len(unaccepted), maxUnacceptedErased)]...)
	event.Change = &pb.ControlEvent_PersonErased{PersonErased: &pb.PersonErasure{Id: id, MemberIds: memberIDs}}
	return event, nil
}
