package service

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const sessionLife = 14 * 24 * time.Hour

// Session is what a browser keeps of a sign-in.
type Session struct {
	Token string
	Until time.Time
}

// BeginSession signs a principal in.
func (s *Service) BeginSession(who access.Principal) Session {
	who.Session.Until = time.Now().Add(sessionLife)
	return s.seal(who)
}

func (s *Service) seal(who access.Principal) Session {
	return Session{Token: s.control.SealSession(who), Until: who.Session.Until}
}

// beginSessionOf signs a person in to the preferred owner, or without that to the first that they joined.
// person must be the state whose password was checked, so that a reset meanwhile ends the session.
func (s *Service) beginSessionOf(person *pb.Person, preferred string) (Session, error) {
	all := s.control.PrincipalsOf(person.GetId())
	if len(all) == 0 {
		return Session{}, problem.Forbidden("you belong to no owner: ask a manager for an invitation")
	}
	who := s.control.ActingFor(all[0], preferred)
	who.Session.Stamp = s.control.Stamp(person)
	return s.BeginSession(who), nil
}

// Resume finds who acts with a session's token.
func (s *Service) Resume(ctx context.Context, token string) (access.Principal, error) {
	who, err := s.control.Resume(ctx, token)
	if err == nil && s.passwords.off && who.PersonID != "" && s.control.Person(who.PersonID).GetIssuer() == "" {
		return access.Principal{}, control.ErrSessionEnded
	}
	return who, err
}

// SwitchOwner moves a person's session to another of their owners. It stays the same session, which ends as one.
func (s *Service) SwitchOwner(who access.Principal, owner string) (Session, error) {
	who = s.control.ActingFor(who, owner)
	if who.PersonID == "" || who.Owner != owner {
		return Session{}, problem.New(http.StatusForbidden, "owner", "you do not belong to %.80q", owner)
	}
	return s.seal(who), nil
}

// SignOut ends a session in every region, and with it each copy of its cookie.
func (s *Service) SignOut(ctx context.Context, who access.Principal) error {
	end := &pb.SessionEnd{Until: timestamppb.New(who.Session.Until)}
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_EndSession{EndSession: end}})
}
