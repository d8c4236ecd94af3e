package control

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// FirstOwner holds the admin key that a new system makes.
const FirstOwner = "admin"

// Owner is a person or a team.
type Owner struct {
	Name      string
	CreatedAt time.Time
}

func (s *State) addOwner(name string, at time.Time) {
	if known, ok := s.owners[name]; !ok || at.Before(known.CreatedAt) {
		s.owners[name] = Owner{Name: name, CreatedAt: at}
	}
}

// Owner finds an owner by name.
func (s *State) Owner(name string) (Owner, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	owner, ok := s.owners[name]
	return owner, ok
}

// HasOwner reports whether the owner exists.
func (s *State) HasOwner(name string) bool {
	_, ok := s.Owner(name)
	return ok
}

// OwnerSince is when an owner was created.
func (s *State) OwnerSince(name string) time.Time {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.owners[name].CreatedAt
}

// Owners lists the owners by name.
func (s *State) Owners() []Owner {
	s.mu.RLock()
	owners := slices.Collect(maps.Values(s.owners))
	s.mu.RUnlock() // Before sorting, since visits need the lock too.
	slices.SortFunc(owners, func(a, b Owner) int { return strings.Compare(a.Name, b.Name) })
	return owners
}
