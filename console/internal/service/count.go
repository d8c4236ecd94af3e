package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// CountLinks is how many live links the principal can list, on all domains.
func (s *Service) CountLinks(ctx context.Context, who access.Principal) (uint64, error) {
	owner, err := s.ownerFilter(who, "")
	if err != nil {
		return 0, err
	}
	// An older build answers with a page, which the limit keeps small.
	query := &pb.ListQuery{Owner: owner, CountOnly: true, Limit: 1, After: s.view.Cursors.Positions()}
	var answer pb.LinkPage
	if err := s.ask(ctx, who, rpc.List, query, &answer); err != nil {
		return 0, err
	}
	if answer.Count == nil {
		return 0, problem.Unavailable("analytics in region %s cannot count links until it is upgraded", s.mesh.Local.Name)
	}
	return answer.GetCount(), nil
}
