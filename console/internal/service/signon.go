package service

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// maxSubjectBytes is OpenID Connect's own limit.
const maxSubjectBytes = 255

// Identity is what a sign-on provider has vouched for.
type Identity struct {
	Issuer, Subject string
	// VerifiedEmail is empty unless the issuer has verified the address.
	VerifiedEmail string
	// Roles has the highest role that the person's groups give in each owner.
	Roles map[string]pb.Scope
}

// SignOn signs in a person whom an issuer has vouched for. They first join the owners that have invited their
// verified address, and the one whose invitation token they bring, if any. Their groups decide the rest.
func (s *Service) SignOn(ctx context.Context, identity Identity, token string) (Session, error) {
	person, err := s.personAtIssuer(ctx, identity)
	if err != nil {
		return Session{}, err
	}
	var brought control.Member
	if token != "" {
		brought, err = s.openInvitation(ctx, token)
		if err != nil {
			return Session{}, err
		}
		if err := s.join(ctx, person, brought); err != nil {
			return Session{}, err
		}
	}
	// Groups go first, so that another owner's invitation does not become the person's first owner.
	if err := s.followGroups(ctx, person, identity.Roles); err != nil {
		return Session{}, err
	}
	for _, invitation := range s.control.InvitationsFor(person, time.Now()) {
		if err := s.joinIfPossible(ctx, person, invitation); err != nil {
			return Session{}, err
		}
	}
	return s.beginSessionOf(person, brought.Owner)
}

// personAtIssuer brings a known person's address up to date. A new person is stored once they join an owner.
func (s *Service) personAtIssuer(ctx context.Context, identity Identity) (*pb.Person, error) {
	if identity.Subject == "" || len(identity.Subject) > maxSubjectBytes {
		return nil, problem.Forbidden("the sign-on provider's subject must be 1 to %d bytes", maxSubjectBytes)
	}
	if err := s.control.Ready(); err != nil {
		return nil, problem.Unavailable("cannot check people: %v", err)
	}
	email, _ := normalEmail(identity.VerifiedEmail) // A malformed one counts as none.
	id := s.control.IDAtIssuer(identity.Issuer, identity.Subject)
	known := s.control.Person(id)
	switch {
	case known == nil:
		return &pb.Person{Id: id, Email: email, Issuer: identity.Issuer, Subject: identity.Subject}, nil
	case known.GetEmail() != email:
		return s.updatePerson(ctx, &pb.PersonUpdate{PersonId: id, Email: email})
	}
	return known, nil
}

// followGroups makes the memberships that come from groups match the roles. It leaves invited ones alone.
func (s *Service) followGroups(ctx context.Context, person *pb.Person, roles map[string]pb.Scope) error {
	missing := maps.Clone(roles)
	for _, member := range s.control.Memberships(person.GetId()) {
		delete(missing, member.Owner)
		role, given := roles[member.Owner]
		named := api.MemberParams{OwnerParams: api.OwnerParams{Name: member.Owner}, ID: member.ID}
		var err error
		switch {
		case !member.FromGroup:
		case !given:
			err = s.RemoveMember(ctx, access.System(), named)
		case role != member.Role:
			_, err = s.ChangeRole(ctx, access.System(), named, access.RoleName(role))
		}
		if err != nil {
			return err
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(missing)) {
		member := control.Member{ID: strings.ToLower(rand.Text()), Owner: owner, Role: missing[owner], FromGroup: true}
		if err := s.joinIfPossible(ctx, person, member); err != nil {
			return err
		}
	}
	return nil
}

// joinIfPossible keeps an owner that is full, gone or joined already from stopping a sign-on.
func (s *Service) joinIfPossible(ctx context.Context, person *pb.Person, member control.Member) error {
	err := s.join(ctx, person, member)
	if status := problem.Status(err); status == http.StatusNotFound || status == http.StatusConflict || status == http.StatusGone {
		s.logger.Warn("a person who signed on could not join an owner", "person", person.GetId(), "owner", member.Owner, "reason", err)
		return nil
	}
	return err
}
