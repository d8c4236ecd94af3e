package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	pb "waypost/proto"
)

// EachLink visits the live links that match a search and a tag, oldest first, until visit fails. It is for
// answers that need them all, such as a count. The whole walk counts as one page, and has one read's time.
func (s *Service) EachLink(ctx context.Context, who access.Principal, among api.AmongParams, search, tag string, visit func(*api.ListedLink) error) error {
	owner, err := s.ownerFilter(who, among.Owner)
	if err != nil {
		return err
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return err
	}
	defer cancel()
	host := among.Domain
	if host == "" {
		host = everyDomain
	}
	query := &pb.ListQuery{
		Owner: owner, Search: search, Tag: tag, Sort: "oldest", Limit: 200, After: s.view.Cursors.Positions(), Whole: true,
		EveryDomain: host == everyDomain, WithoutConversions: true, ShortUrls: s.shortURLsIn(ctx, who, search),
	}
	for {
		found, err := s.pageOf(ctx, who, host, query)
		if err != nil {
			return err
		}
		err = s.reads.turns.Do(ctx, who.Owner, func() error { return s.visitPage(ctx, found, visit) })
		if err != nil || found.GetNextCursor() == "" {
			return err
		}
		query.Cursor = found.GetNextCursor()
	}
}

func (s *Service) visitPage(ctx context.Context, found *pb.LinkPage, visit func(*api.ListedLink) error) error {
	page, err := s.linkPage(ctx, found)
	if err != nil {
		return err
	}
	for i := range page.Links {
		if err := visit(&page.Links[i]); err != nil {
			return err
		}
	}
	return nil
}
