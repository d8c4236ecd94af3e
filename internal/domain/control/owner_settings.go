package control

import (
	"cmp"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

func (s *State) setOwner(event *pb.ControlEvent) {
	owner := event.GetOwnerSet().GetOwner()
	known := s.settings[owner]
	if supersedes(event, known, event.GetOwnerSet().GetVersion(), known.GetOwnerSet().GetVersion()) {
		s.settings[owner] = event
	}
}

// supersedes reports whether an event that holds a record's whole state counts instead of the known one, which can be nil.
func supersedes(event, known *pb.ControlEvent, version, knownVersion uint64) bool {
	return cmp.Or(
		cmp.Compare(version, knownVersion),
		event.GetAt().AsTime().Compare(known.GetAt().AsTime()),
		cmp.Compare(event.GetId(), known.GetId()),
	) > 0
}

// SettingsOf is what an owner has chosen, or nil. It must not be changed.
func (s *State) SettingsOf(owner string) *pb.OwnerSettings {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.settings[owner].GetOwnerSet()
}

// DefaultDomainOf is the identity of the domain for an owner's links that name none. The owner's choice
// rests while that domain is removed or closed to it.
func (s *State) DefaultDomainOf(owner string) string {
	chosen := s.SettingsOf(owner).GetDefaultDomain()
	if chosen == link.DefaultDomain || !s.Domains().OpenTo(chosen, owner) {
		return link.DefaultDomain
	}
	return chosen
}

// OpenTo reports whether a domain is served, and an owner needs no admin to make links on it.
func (d Domains) OpenTo(domain, owner string) bool {
	editor := access.Principal{Owner: owner, Scope: access.CreateLink.Scope()}
	return d.Serves(domain) && access.May(editor, access.CreateLink, access.Resource{Domain: d[domain]})
}
