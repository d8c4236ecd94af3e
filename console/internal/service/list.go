package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	everyDomain = "*"
	// afterDomain follows the domain in the cursor of a list that takes one domain after the other.
	afterDomain = "~"
	// linkStorePatience bounds what a list asks of the link store, without which it still works.
	linkStorePatience = 2 * time.Second
)

// Links lists and searches links.
func (s *Service) Links(ctx context.Context, who access.Principal, in api.ListParams) (api.LinkPage, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.LinkPage{}, err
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
	query.ShortUrls = s.shortURLsIn(ctx, who, in.Search)
	host := in.Domain
	if host == "" && (in.Host != "" || s.HasOwnDefaultDomain(cmp.Or(owner, who.Owner)) || leavesDefaultDomain(query.GetShortUrls())) {
		host = everyDomain
	}
	// As released, domain=* without a sort gives one domain after the other.
	query.EveryDomain = host == everyDomain && (in.Sort != "" || in.Domain == "")
	return s.fittingLinks(ctx, who, host, query)
}

func leavesDefaultDomain(shortURLs map[string]*pb.LinkKey) bool {
	for _, key := range shortURLs {
		if key.GetDomain() != link.DefaultDomain {
			return true
		}
	}
	return false
}

// fittingLinks asks for a page, and again for fewer links if its JSON is too large: only analytics can make a cursor.
func (s *Service) fittingLinks(ctx context.Context, who access.Principal, host string, query *pb.ListQuery) (page api.LinkPage, err error) {
	for {
		found, err := s.pageOf(ctx, who, host, query)
		if err != nil {
			return page, err
		}
		err = s.reads.turns.Do(ctx, who.Owner, func() (err error) {
			page, err = s.linkPage(ctx, found)
			query.Limit = uint32(fitting(page.Links))
			return err
		})
		if err != nil || int(query.GetLimit()) == len(page.Links) {
			return page, err
		}
	}
}

func (s *Service) linkPage(ctx context.Context, found *pb.LinkPage) (api.LinkPage, error) {
	page := api.LinkPage{Links: make([]api.ListedLink, len(found.GetLinks()))}
	for i, listed := range found.GetLinks() {
		if err := link.CheckReader(listed.GetLink().GetMinReader()); err != nil {
			return api.LinkPage{}, problem.Unavailable("the link %q %v", listed.GetLink().GetKey().GetCode(), err)
		}
		page.Links[i] = api.ListedLink{Link: s.currentLink(listed.GetLink()), Clicks: listed.GetClicks(), BotClicks: listed.GetBotClicks(), Trend: listed.GetTrend()}
		page.Links[i].Conversions = conversionSums(listed.GetConversions(), listed.GetClicks())
	}
	s.addUses(ctx, found, page.Links)
	if found.GetNextCursor() != "" {
		page.NextCursor = new(found.GetNextCursor())
	}
	return page, nil
}

// addUses says how much of its max_clicks each link has used. It leaves that out while the link store is away.
func (s *Service) addUses(ctx context.Context, found *pb.LinkPage, shown []api.ListedLink) {
	ctx, cancel := context.WithTimeout(ctx, linkStorePatience)
	defer cancel()
	for i, listed := range found.GetLinks() {
		if shown[i].MaxClicks == nil {
			continue
		}
		uses, err := s.view.Uses(ctx, listed.GetLink())
		if err != nil {
			return
		}
		shown[i].Uses = &uses
	}
}

// pageOf asks for a page of one domain's links, or with everyDomain for one of all domains'.
func (s *Service) pageOf(ctx context.Context, who access.Principal, host string, query *pb.ListQuery) (*pb.LinkPage, error) {
	query = proto.CloneOf(query)
	if query.GetEveryDomain() && !strings.Contains(query.GetCursor(), afterDomain) {
		return s.pageInOneOrder(ctx, who, query)
	}
	if host == everyDomain {
		return s.pageByDomain(ctx, who, query)
	}
	domain, err := s.Domain(ctx, host)
	if err != nil {
		return nil, err
	}
	query.Domain = domain
	page := new(pb.LinkPage)
	return page, s.ask(ctx, who, rpc.List, query, page)
}

// pageInOneOrder has analytics sort all domains' links together. An older build cannot, and is asked for one domain at a time.
func (s *Service) pageInOneOrder(ctx context.Context, who access.Principal, query *pb.ListQuery) (*pb.LinkPage, error) {
	page := new(pb.LinkPage)
	err := s.ask(ctx, who, rpc.List, query, page)
	if err != nil || page.GetEveryDomain() {
		return page, err
	}
	return s.pageByDomain(ctx, who, query)
}

// pageByDomain fills a page from one domain after the other.
func (s *Service) pageByDomain(ctx context.Context, who access.Principal, query *pb.ListQuery) (*pb.LinkPage, error) {
	first, cursor, hasDomain := strings.Cut(query.GetCursor(), afterDomain)
	domains := s.control.Domains().Identities()
	start, known := slices.BinarySearch(domains, first)
	if !known || query.GetCursor() != "" && !hasDomain {
		return nil, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	query.EveryDomain = false
	query.Cursor = cursor
	page := new(pb.LinkPage)
	for i, domain := range domains[start:] {
		full := len(page.GetLinks()) > 0 && query.GetLimit() == 0 || proto.Size(page) > eventlog.MaxMessageBytes/2
		if full {
			return s.withCursorTo(ctx, who, page, query, domains[start+i:])
		}
		query.Domain = domain
		part := new(pb.LinkPage)
		if err := s.ask(ctx, who, rpc.List, query, part); err != nil {
			return nil, err
		}
		page.Links = append(page.Links, part.GetLinks()...)
		if part.GetNextCursor() != "" {
			page.NextCursor = domain + afterDomain + part.GetNextCursor()
			break
		}
		query.Cursor = ""
		query.Limit -= min(query.GetLimit(), uint32(len(part.GetLinks())))
	}
	return page, nil
}

// withCursorTo points a full page at the first of the domains that has a match, if any does.
// A cursor shows its domain, so it must not name one that holds only other owners' links.
func (s *Service) withCursorTo(ctx context.Context, who access.Principal, page *pb.LinkPage, query *pb.ListQuery, domains []string) (*pb.LinkPage, error) {
	probe := proto.CloneOf(query)
	probe.Limit = 1
	probe.Trend = false
	for _, domain := range domains {
		probe.Domain = domain
		found := new(pb.LinkPage)
		if err := s.ask(ctx, who, rpc.List, probe, found); err != nil {
			return nil, err
		}
		if len(found.GetLinks()) > 0 {
			page.NextCursor = domain + afterDomain
			break
		}
	}
	return page, nil
}
