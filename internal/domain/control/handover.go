package control

import (
	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// CheckRecipient returns nil if the principal may hand an owner links of a domain, which can be nil.
// It asks who may before it looks for the owner, so that a stranger cannot learn which owners exist.
func (s *State) CheckRecipient(who access.Principal, owner string, domain *pb.Domain) error {
	if owner == "" {
		return problem.Invalid("owner", "owner must name the new owner")
	}
	recipient := s.ActingFor(who, owner)
	for _, on := range []access.Resource{{Owner: owner}, {Owner: owner, Domain: domain}} {
		if err := access.Check(recipient, access.HandOver, on); err != nil {
			return err
		}
	}
	_, erased := s.ErasureOf(Target{Owner: owner})
	if erased || !s.HasOwner(owner) {
		return problem.Invalid("owner", "there is no owner %.80q", owner)
	}
	return nil
}
