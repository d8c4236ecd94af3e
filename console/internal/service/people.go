package service

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	pb "waypost/proto"
)

const resetLife = 24 * time.Hour

// People lists everyone, whichever owners they belong to.
func (s *Service) People(_ context.Context, who access.Principal, in api.SearchParams) (api.PersonList, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.PersonList{}, err
	}
	people := slices.DeleteFunc(s.control.People(), func(person *pb.Person) bool {
		return !matchesPerson(in.Search, control.PersonName(person), person.GetId())
	})
	list := api.PersonList{People: []api.Person{}, Total: len(people)}
	for _, person := range within(people, in.RangeParams) {
		list.People = append(list.People, *s.personOf(person))
	}
	return list, nil
}

// personOf gives nil for nil.
func (s *Service) personOf(person *pb.Person) *api.Person {
	if person == nil {
		return nil
	}
	shown := &api.Person{
		ID: person.GetId(), Email: control.PersonName(person), Issuer: person.GetIssuer(),
		CreatedAt: person.GetCreatedAt().AsTime(), Memberships: []api.Membership{},
	}
	for _, who := range s.control.PrincipalsOf(person.GetId()) {
		shown.Memberships = append(shown.Memberships, api.Membership{Owner: who.Owner, MemberSettings: roleOf(who.Scope)})
	}
	return shown
}

// ResetPassword ends a person's password and sessions, and gives the link at which they set a new one.
func (s *Service) ResetPassword(ctx context.Context, who access.Principal, in api.PersonParams, consoleURL string) (api.PasswordReset, error) {
	token, hash := s.control.NewReset(in.ID)
	expires := time.Now().Add(resetLife).UTC()
	reset := &pb.Person{Id: in.ID, ResetHash: hash, ResetExpiresAt: timestamppb.New(expires)}
	if err := s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_ResetPassword{ResetPassword: reset}}); err != nil {
		return api.PasswordReset{}, err
	}
	return api.PasswordReset{ResetURL: consoleURL + "/#/reset?token=" + token, ExpiresAt: expires}, nil
}

// ErasePerson removes a person from every owner, and begins to erase who they were. It can be repeated.
func (s *Service) ErasePerson(ctx context.Context, who access.Principal, in api.PersonParams) (api.Erasure, error) {
	memberships := s.control.Memberships(in.ID)
	if err := s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_ErasePerson{ErasePerson: &pb.PersonErasure{Id: in.ID}}}); err != nil {
		return api.Erasure{}, err
	}
	erasure, found := s.control.PersonErasure(in.ID)
	if !found {
		return api.Erasure{}, errErasureUnseen
	}
	for _, member := range memberships {
		s.revokeKeysOfFormerMembers(ctx, member.Owner)
	}
	return s.erasureOf(erasure), nil
}
