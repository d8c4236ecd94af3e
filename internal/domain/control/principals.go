package control

import (
	"cmp"
	"net/http"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

var (
	errRemoved      = problem.New(http.StatusUnauthorized, "", "you no longer belong to this owner")
	errMakerRemoved = problem.New(http.StatusUnauthorized, "", "the person who made this API key no longer belongs to its owner")
)

// PrincipalOf is the principal that an actor's ids stand for now, with their suspension if they have one.
// Its errors are problems with the status 401.
func (s *State) PrincipalOf(actor *pb.Actor) (who access.Principal, err error) {
	if actor.GetPersonId() != "" {
		who, err = s.principalOfMember(actor.GetMemberId(), actor.GetPersonId())
	} else {
		who, err = s.principalOfKey(actor.GetKeyId())
	}
	if err != nil {
		return access.Principal{}, err
	}
	if blocks := s.Blocks(Target{Owner: who.Owner}); len(blocks) > 0 {
		who.Suspension = &access.Suspension{Reason: blocks[len(blocks)-1].Reason}
	}
	return who, nil
}

func (s *State) principalOfKey(id string) (access.Principal, error) {
	key, known := s.Key(id)
	if !known {
		return access.Principal{}, ErrUnknownKey
	}
	if err := s.checkWorking(key); err != nil {
		return access.Principal{}, err
	}
	who := access.Principal{Owner: key.Owner, KeyID: key.ID, KeyName: key.Name, MemberID: key.MemberID, Scope: key.Scope}
	if key.MemberID == "" {
		return who, nil
	}
	// This also covers a key that was made in a region which had yet to hear of the removal.
	maker, belongs := s.Member(key.MemberID)
	if !belongs {
		return access.Principal{}, errMakerRemoved
	}
	who.Scope = access.Lesser(key.Scope, maker.Role)
	return who, nil
}

func (s *State) principalOfMember(memberID, personID string) (access.Principal, error) {
	member, belongs := s.Member(memberID)
	_, erased := s.ErasureOf(Target{Owner: member.Owner})
	if !belongs || erased || member.PersonID != personID {
		return access.Principal{}, errRemoved
	}
	return access.Principal{Owner: member.Owner, PersonID: personID, MemberID: memberID, Scope: member.Role}, nil
}

// Knows reports whether the events that made an actor's key and membership have arrived.
func (s *State) Knows(actor *pb.Actor) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	memberID := actor.GetMemberId()
	if actor.GetKeyId() != "" {
		key := s.keys[actor.GetKeyId()]
		if key == nil || key.MemberID == "" {
			return key != nil
		}
		memberID = key.MemberID
	}
	record := s.members.byID[memberID]
	return record != nil && (record.removed || record.retired || record.inForce && record.PersonID != "")
}

// Works reports whether a key is known and would be let in.
func (s *State) Works(keyID string) bool {
	_, err := s.principalOfKey(keyID)
	return err == nil
}

// Admits reports whether a principal who was let in earlier still would be, with no fewer rights.
func (s *State) Admits(who access.Principal) bool {
	now, err := s.PrincipalOf(who.Actor())
	return err == nil && access.Includes(now.Scope, who.Scope) && !s.hasSignedOut(who)
}

// PrincipalsOf lists a person as each of their owners knows them, the first that they joined first.
func (s *State) PrincipalsOf(personID string) (all []access.Principal) {
	for _, member := range s.Memberships(personID) {
		who, err := s.PrincipalOf(&pb.Actor{PersonId: personID, MemberId: member.ID})
		if err == nil {
			all = append(all, who)
		}
	}
	return all
}

// ActingFor is the principal as they would act for another owner: a person in their membership there,
// if they have one. Any other principal stays as it is, for access.Check to judge.
func (s *State) ActingFor(who access.Principal, owner string) access.Principal {
	if who.Owner == owner {
		return who
	}
	for _, other := range s.PrincipalsOf(who.PersonID) {
		if other.Owner == owner {
			other.Session = who.Session
			return other
		}
	}
	return who
}

// NameOf is what to call an event's actor: the key's name, or the person's address.
func (s *State) NameOf(actor *pb.Actor) string {
	if actor.GetPersonId() == "" {
		return actor.GetKeyName()
	}
	if _, erased := s.PersonErasure(actor.GetPersonId()); erased {
		return "an erased person"
	}
	// Their change can arrive before their joining, which another region's log can hold.
	return cmp.Or(PersonName(s.Person(actor.GetPersonId())), "a new person")
}
