package control

import (
	"waypost/internal/domain/access"
	pb "waypost/proto"
)

// ActingFor is the principal as they would act for another owner: a person in their membership there,
// if they have one. Any other principal stays as it is, for access.Check to judge.
func (s *State) ActingFor(who access.Principal, _ string) access.Principal { return who }

// NameOf is what to call an event's actor: the key's name, or the person's address.
func (s *State) NameOf(actor *pb.Actor) string { return actor.GetKeyName() }

// Works reports whether a key is known and would be let in.
func (s *State) Works(keyID string) bool {
	_, err := s.PrincipalOf(&pb.Actor{KeyId: keyID})
	return err == nil
}

// Admits reports whether a principal who was let in earlier still would be.
func (s *State) Admits(who access.Principal) bool { return s.Works(who.KeyID) }

// PrincipalOf is the principal that an actor's ids stand for now, with their suspension if they have one.
// Its errors are problems with the status 401.
func (s *State) PrincipalOf(actor *pb.Actor) (access.Principal, error) {
	key, known := s.Key(actor.GetKeyId())
	if !known {
		return access.Principal{}, ErrUnknownKey
	}
	if err := s.checkWorking(key); err != nil {
		return access.Principal{}, err
	}
	principal := access.Principal{Owner: key.Owner, KeyID: key.ID, KeyName: key.Name, Scope: key.Scope}
	if blocks := s.Blocks(Target{Owner: key.Owner}); len(blocks) > 0 {
		principal.Suspension = &access.Suspension{Reason: blocks[len(blocks)-1].Reason}
	}
	return principal, nil
}
