package control

import (
	"maps"
	"slices"
	"strings"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Domains maps a domain's identity to its state. It never changes: a change makes a new one.
type Domains map[string]*pb.Domain

// Domains takes no lock, so a redirect can call it. It includes the removed ones.
func (s *State) Domains() Domains {
	if domains := s.domains.Load(); domains != nil {
		return *domains
	}
	return nil
}

func (s *State) setDomain(domain *pb.Domain) {
	domains := Domains{}
	maps.Copy(domains, s.Domains())
	domains[domain.GetHost()] = domain
	s.domains.Store(&domains)
}

// Serves reports whether the identity is the default domain's, or registered and not removed.
func (d Domains) Serves(domain string) bool {
	return domain == link.DefaultDomain || d[domain] != nil && !d[domain].GetRemoved()
}

// Open reports whether the actor may make links on the domain.
func (d Domains) Open(domain string, actor *pb.Actor) bool {
	owners := d[domain].GetOwners()
	return actor.GetAdmin() || len(owners) == 0 || slices.Contains(owners, actor.GetOwner())
}

// Identities lists every domain that can have links, the default one first.
func (d Domains) Identities() []string {
	all := append(slices.Collect(maps.Keys(d)), link.DefaultDomain)
	slices.SortFunc(all, strings.Compare)
	return slices.Compact(all)
}

// HomeOf is the id of the region that decides a domain's codes.
func (s *State) HomeOf(domain string) uint32 {
	if found := s.Domains()[domain]; found != nil && domain != link.DefaultDomain {
		return found.GetHome()
	}
	return s.defaultHome
}
