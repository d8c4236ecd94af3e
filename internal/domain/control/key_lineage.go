package control

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

// lineage says which key made which. Revoking a key's descendants is a rule of the state rather than a
// list of ids, so it also ends a key that is made meanwhile, or in a region that is cut off.
type lineage struct {
	// children are by their parent's id. The parent itself may still be on its way.
	children map[string]map[*Key]struct{}
	// cutOff holds, by id, since when a key's descendants are revoked.
	cutOff map[string]time.Time
	// unrecorded are the keys that only this rule has revoked. They are not forgotten as revoked until
	// they have an event of their own.
	unrecorded map[*Key]struct{}
}

func newLineage() lineage {
	return lineage{children: map[string]map[*Key]struct{}{}, cutOff: map[string]time.Time{}, unrecorded: map[*Key]struct{}{}}
}

func (l lineage) add(key *Key) {
	if key.parent == "" {
		return
	}
	addToSet(l.children, key.parent, key)
}

func (l lineage) remove(key *Key) {
	delete(l.unrecorded, key)
	removeFromSet(l.children, key.parent, key)
}

// forget hands a key's children to its parent, so that revoking the keys in between hides none of them.
func (l lineage) forget(key *Key) {
	delete(l.cutOff, key.ID)
	if key.parent == "" {
		return
	}
	for child := range l.children[key.ID] {
		child.parent = key.parent
		l.add(child)
	}
	delete(l.children, key.ID)
}

func parentIn(event *pb.ControlEvent) string {
	return cmp.Or(KeyCreated(event).GetAncestorId(), event.GetActor().GetKeyId())
}

// withAncestor is a key's event for a snapshot, which may lack the key that made it.
func withAncestor(event *pb.ControlEvent, key *Key) *pb.ControlEvent {
	if key.parent == parentIn(event) {
		return event
	}
	adopted := proto.CloneOf(event)
	KeyCreated(adopted).AncestorId = key.parent
	return adopted
}

// inheritRevocation revokes a key that arrives after its parent's descendants were revoked.
func (s *State) inheritRevocation(key *Key) {
	if at, cutOff := s.lineage.cutOff[key.parent]; cutOff {
		s.revokeAsDescendant(key, at)
		s.revokeDescendants(key.ID, at)
	}
}

func (s *State) revokeDescendants(id string, at time.Time) {
	for parents := []string{id}; len(parents) > 0; parents = parents[1:] {
		parent := parents[0]
		if since, cutOff := s.lineage.cutOff[parent]; cutOff && !at.Before(since) {
			continue
		}
		s.lineage.cutOff[parent] = at
		for child := range s.lineage.children[parent] {
			s.revokeAsDescendant(child, at)
			parents = append(parents, child.ID)
		}
	}
}

func (s *State) revokeAsDescendant(key *Key, at time.Time) {
	key.RevokedAt = earlier(key.RevokedAt, at)
	s.uncount(key)
	if _, recorded := s.revoked[key.ID]; !recorded {
		s.lineage.unrecorded[key] = struct{}{}
	}
}

// Descendants lists the keys that a key made, directly or through others, oldest first. Ended ones are among them.
func (s *State) Descendants(id string) (keys []Key) {
	s.mu.RLock()
	for parents := []string{id}; len(parents) > 0; parents = parents[1:] {
		for child := range s.lineage.children[parents[0]] {
			if child.ID != id { // Only a damaged log has a circle.
				keys = append(keys, *child)
				parents = append(parents, child.ID)
			}
		}
	}
	s.mu.RUnlock()
	slices.SortFunc(keys, oldestKeyFirst)
	return keys
}

// HasRevocation reports whether an event names the key as revoked, and if asked, whether its descendants are too.
func (s *State) HasRevocation(keyID string, withDescendants bool) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, revoked := s.revoked[keyID]
	_, cutOff := s.lineage.cutOff[keyID]
	return revoked && (cutOff || !withDescendants)
}

// UnrecordedRevocation gives any key that is revoked as a descendant, and has no event that says so.
func (s *State) UnrecordedRevocation() (keyID string, found bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for key := range s.lineage.unrecorded {
		return key.ID, true
	}
	return "", false
}
