package service

import (
	"context"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	"waypost/internal/views/controlview"
	pb "waypost/proto"
)

// Invitation is what the holder of an invitation's link is told of it.
type Invitation struct {
	Owner string `json:"owner"`
	Role  string `json:"role"`
	Email string `json:"email"`
}

func (s *Service) openInvitation(ctx context.Context, token string) (control.Member, error) {
	return controlview.Lookup(ctx, s.control, control.ErrUnknownInvitation, func() (control.Member, error) {
		return s.control.InvitationOfToken(token, time.Now())
	})
}

// Invitation describes an open invitation, without using it up.
func (s *Service) Invitation(ctx context.Context, token string) (Invitation, error) {
	member, err := s.openInvitation(ctx, token)
	if err != nil {
		return Invitation{}, err
	}
	return Invitation{Owner: member.Owner, Role: access.RoleName(member.Role), Email: member.Invitation.GetEmail()}, nil
}

// JoinWithPassword accepts an invitation as a new person. Its maker has the link too, so the link alone never
// opens an account. Only someone who gives the password of an account at the address joins with that account.
func (s *Service) JoinWithPassword(ctx context.Context, token string, attempt Attempt) (Session, error) {
	member, err := s.openInvitation(ctx, token)
	if err != nil {
		return Session{}, err
	}
	email := member.Invitation.GetEmail()
	verifier, err := s.newVerifier(ctx, email, attempt)
	if err != nil {
		return Session{}, err
	}
	person := &pb.Person{Id: s.control.IDAtInvitation(member.ID, verifier), Email: email, Verifier: verifier}
	if existing := s.control.PeopleWith(verifier); len(existing) > 0 {
		person = existing[0]
	}
	if err := s.join(ctx, person, member); err != nil {
		return Session{}, err
	}
	return s.beginSessionOf(person, member.Owner)
}

// JoinAs accepts an invitation as the person who is signed in, and moves their session to that owner.
func (s *Service) JoinAs(ctx context.Context, who access.Principal, token string) (Session, error) {
	person := s.control.Person(who.PersonID)
	if person == nil {
		return Session{}, problem.Forbidden("you are signed in with an API key, which cannot join an owner")
	}
	member, err := s.openInvitation(ctx, token)
	if err != nil {
		return Session{}, err
	}
	if err := s.join(ctx, person, member); err != nil {
		return Session{}, err
	}
	return s.SwitchOwner(who, member.Owner)
}

// join gives a membership to a person, who can be new.
func (s *Service) join(ctx context.Context, person *pb.Person, member control.Member) error {
	joining := &pb.Joining{MemberId: member.ID, Owner: member.Owner, PersonId: person.GetId(), Person: person}
	if member.FromGroup {
		joining.GroupRole = member.Role
	}
	return s.sendHere(ctx, access.System(), &pb.Command{Action: &pb.Command_Join{Join: joining}})
}
