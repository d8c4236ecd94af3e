package control

import (
	"cmp"
	"maps"
	"slices"

	pb "waypost/proto"
)

// personRecord is a person's latest state, and the id of the event that holds it.
type personRecord struct {
	*pb.Person
	event string
}

type people struct {
	byID map[string]personRecord
	// byVerifier has ids. An address proves nothing without an issuer, so several people can share one.
	byVerifier map[string]map[string]struct{}
	// broughtBy counts people by their first owner.
	broughtBy map[string]int
	// erasures is by person, and erasedMembers holds the ids of their memberships.
	erasures      map[string]Erasure
	erasedMembers map[string]bool
}

func newPeople() people {
	return people{
		byID: map[string]personRecord{}, byVerifier: map[string]map[string]struct{}{}, broughtBy: map[string]int{},
		erasures: map[string]Erasure{}, erasedMembers: map[string]bool{},
	}
}

func (p *people) isErased(id string) bool {
	_, erased := p.erasures[id]
	return erased
}

func (p *people) set(person *pb.Person, event string) {
	known := p.byID[person.GetId()]
	order := cmp.Or(
		cmp.Compare(person.GetEra(), known.GetEra()),
		cmp.Compare(person.GetRevision(), known.GetRevision()),
		cmp.Compare(event, known.event),
	)
	if order <= 0 || p.isErased(person.GetId()) {
		return
	}
	p.remove(person.GetId())
	p.byID[person.GetId()] = personRecord{Person: person, event: event}
	p.broughtBy[person.GetFirstOwner()]++
	if verifier := person.GetVerifier(); len(verifier) > 0 {
		addToSet(p.byVerifier, string(verifier), person.GetId())
	}
}

func (p *people) remove(id string) {
	known, found := p.byID[id]
	if !found {
		return
	}
	delete(p.byID, id)
	p.broughtBy[known.GetFirstOwner()]--
	removeFromSet(p.byVerifier, string(known.GetVerifier()), id)
}

func (s *State) erasePerson(event *pb.ControlEvent) {
	id := event.GetPersonErased().GetId()
	// Two regions can each erase a person. The greater id wins, whichever arrives first.
	if event.GetId() > s.people.erasures[id].ID {
		s.people.erasures[id] = Erasure{ID: event.GetId(), Person: id, At: event.GetAt().AsTime()}
	}
	s.people.remove(id)
	for _, memberID := range append([]string{id}, event.GetPersonErased().GetMemberIds()...) {
		s.people.erasedMembers[memberID] = true
		if record := s.members.byID[memberID]; record != nil {
			s.settle(record)
		}
	}
	for record := range s.members.ofPerson[id] {
		s.settle(record)
	}
}

// Person finds someone who is not erased, or gives nil. The caller must not change the message.
func (s *State) Person(id string) *pb.Person {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.people.byID[id].Person
}

// HasPeople reports whether People would list anyone.
func (s *State) HasPeople() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.people.byID) > 0
}

// People lists everyone, oldest first.
func (s *State) People() []*pb.Person {
	s.mu.RLock()
	list := make([]*pb.Person, 0, len(s.people.byID))
	for _, record := range s.people.byID {
		list = append(list, record.Person)
	}
	s.mu.RUnlock()
	slices.SortFunc(list, oldestPersonFirst)
	return list
}

func oldestPersonFirst(a, b *pb.Person) int {
	return cmp.Or(a.GetCreatedAt().AsTime().Compare(b.GetCreatedAt().AsTime()), cmp.Compare(a.GetId(), b.GetId()))
}

// PeopleBroughtBy counts those whose first membership was in the owner.
func (s *State) PeopleBroughtBy(owner string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.people.broughtBy[owner]
}

// PersonName is what to call a person: their address, or without one their name at the issuer.
func PersonName(person *pb.Person) string { return cmp.Or(person.GetEmail(), person.GetSubject()) }

// PersonErasures lists the erasures of people, the latest first.
func (s *State) PersonErasures() []Erasure {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.people.erasures), LatestFirst)
}

// PersonErasure finds the erasure of a person or an invitation.
func (s *State) PersonErasure(id string) (Erasure, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	erasure, found := s.people.erasures[id]
	return erasure, found
}
