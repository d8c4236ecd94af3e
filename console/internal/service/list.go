package service

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// Links lists and searches links.
func (s *Service) Links(ctx context.Context, who access.Principal, in api.ListParams) (api.LinkPage, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.LinkPage{}, err
	}
	if in.Host != "" && in.Domain == "" {
		in.Domain = everyDomain
	}
	query := &pb.ListQuery{
		Owner: owner, Search: in.Search, Tag: in.Tag, Host: in.Host, Sort: in.Sort, Trend: in.Trend,
		Cursor: in.Cursor, Limit: uint32(in.Limit), After: s.view.Cursors.Positions(),
	}
	if in.Deleted {
		query.Shelf = pb.Shelf_SHELF_DELETED
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return api.LinkPage{}, err
	}
	defer cancel()
	return s.fittingLinks(ctx, who, in.Domain, query)
}

// fittingLinks asks for a page, and again for fewer links if its JSON is too large: only analytics can make a cursor.
func (s *Service) fittingLinks(ctx context.Context, who access.Principal, host string, query *pb.ListQuery) (page api.LinkPage, err error) {
	for {
		found, err := s.pageOf(ctx, who, host, query)
		if err != nil {
			return page, err
		}
		err = s.reads.turns.Do(ctx, who.Owner, func() (err error) {
			page, err = s.linkPage(found)
			query.Limit = uint32(fitting(page.Links))
			return err
		})
		if err != nil || int(query.GetLimit()) == len(page.Links) {
			return page, err
		}
	}
}

func (s *Service) linkPage(found *pb.LinkPage) (api.LinkPage, error) {
	page := api.LinkPage{Links: make([]api.ListedLink, len(found.GetLinks()))}
	for i, listed := range found.GetLinks() {
		if err := link.CheckReader(listed.GetLink().GetMinReader()); err != nil {
			return api.LinkPage{}, problem.Unavailable("the link %q %v", listed.GetLink().GetKey().GetCode(), err)
		}
		page.Links[i] = api.ListedLink{Link: s.currentLink(listed.GetLink()), Clicks: listed.GetClicks(), BotClicks: listed.GetBotClicks(), Trend: listed.GetTrend()}
	}
	if found.GetNextCursor() != "" {
		page.NextCursor = new(found.GetNextCursor())
	}
	return page, nil
}

const everyDomain = "*"

// pageOf asks for a page of one domain's links, or with everyDomain for one of any domain's.
func (s *Service) pageOf(ctx context.Context, who access.Principal, host string, query *pb.ListQuery) (*pb.LinkPage, error) {
	query = proto.CloneOf(query)
	if host == everyDomain {
		return s.pageOfAnyDomain(ctx, who, query)
	}
	domain, err := s.Domain(ctx, host)
	if err != nil {
		return nil, err
	}
	query.Domain = domain
	page := new(pb.LinkPage)
	return page, s.ask(ctx, who, rpc.List, query, page)
}

// pageOfAnyDomain goes through the domains in order until one has links. Its cursors are "domain~cursor".
func (s *Service) pageOfAnyDomain(ctx context.Context, who access.Principal, query *pb.ListQuery) (*pb.LinkPage, error) {
	first, cursor, hasDomain := strings.Cut(query.GetCursor(), "~")
	domains := s.control.Domains().Identities()
	start, known := slices.BinarySearch(domains, first)
	if !known || query.GetCursor() != "" && !hasDomain {
		return nil, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	query.Cursor = cursor
	page := new(pb.LinkPage)
	for at := start; at < len(domains) && len(page.GetLinks()) == 0; at++ {
		query.Domain = domains[at]
		if err := s.ask(ctx, who, rpc.List, query, page); err != nil {
			return nil, err
		}
		if page.GetNextCursor() != "" {
			page.NextCursor = domains[at] + "~" + page.GetNextCursor()
		} else if at+1 < len(domains) {
			page.NextCursor = domains[at+1] + "~"
		}
		query.Cursor = ""
	}
	return page, nil
}
