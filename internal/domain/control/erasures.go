package control

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Step is a region's part in an erasure.
type Step string

// The steps. The last two begin once every region has done the first.
const (
	// Sealed means that the logs written in the region have the tombstones, and clean copies of click batches.
	Sealed Step = "sealed"
	// LinksErased covers the region's link logs and link store.
	LinksErased Step = "links"
	// StatsErased covers its click logs, catalogue and click detail.
	StatsErased Step = "stats"
)

// The steps of a person's erasure. The second begins once every region has done the first.
const (
	// PersonNoted means that the region writes nothing more about the person.
	PersonNoted Step = "noted"
	// PersonErased covers the region's control logs and their snapshot.
	PersonErased Step = "person"
)

// Erasure is a request to remove a target's content everywhere.
type Erasure struct {
	ID string
	Target
	// Person is set instead of a target: the id of a person, or of an open invitation.
	Person string
	At     time.Time
}

type confirmation struct {
	id     string
	region uint32
	step   Step
}

func (s *State) erase(event *pb.ControlEvent) {
	target := TargetOf(event.GetErasureAsked())
	s.erasures[event.GetId()] = Erasure{ID: event.GetId(), Target: target, At: event.GetAt().AsTime()}
	// Two regions can each erase a target. The greater id wins, whichever arrives first.
	s.erased[target] = max(s.erased[target], event.GetId())
	if target.Owner != "" {
		s.hasErasedOwners = true
		s.dropWebhooksOf(target.Owner)
	}
}

// HasErasedOwners reports whether any erasure covers a whole owner.
func (s *State) HasErasedOwners() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.hasErasedOwners
}

func (s *State) confirm(event *pb.ControlEvent) {
	for _, id := range event.GetErasureConfirmed().GetErasureIds() {
		c := confirmation{id: id, region: event.GetOrigin(), step: Step(event.GetErasureConfirmed().GetStep())}
		at := event.GetAt().AsTime()
		if known, ok := s.confirmed[c]; !ok || at.Before(known) {
			s.confirmed[c] = at
		}
	}
}

// Erasures lists those of links and owners, the latest first.
func (s *State) Erasures() []Erasure {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.erasures), LatestFirst)
}

// LatestFirst orders erasures.
func LatestFirst(a, b Erasure) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.ID, b.ID)) }

// ErasureOf finds an erasure of exactly this target.
func (s *State) ErasureOf(target Target) (Erasure, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	erasure, found := s.erasures[s.erased[target]]
	return erasure, found
}

// Erased reports whether an erasure covers an owner's link.
func (s *State) Erased(key link.Key, owner string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.erasedLocked(key, owner)
}

func (s *State) erasedLocked(key link.Key, owner string) bool {
	return s.erased[Target{Key: key}] != "" || s.erased[Target{Owner: owner}] != ""
}

// Confirmed is when a region did a step of an erasure, or zero.
func (s *State) Confirmed(id string, region uint32, step Step) time.Time {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.confirmed[confirmation{id, region, step}]
}
