package console

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

type listInput struct {
	Search  string `query:"q" doc:"Words that must all occur in the code, title, tags or destination."`
	Tag     string `query:"tag"`
	Sort    string `query:"sort" doc:"newest (the default), oldest, updated or clicks."`
	Deleted bool   `query:"deleted" doc:"List the deleted links instead of the live ones."`
	Owner   string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Host    string `query:"host" doc:"Only links with a destination on this host or its subdomains, rules and fallback included."`
	Domain  string `query:"domain" doc:"The short domain, or * for one after the other. Without it, the default one; with host, all."`
	Trend   bool   `query:"trend" doc:"Add each link's clicks on the last 14 days."`
	Cursor  string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit   int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

func (c *Console) listLinks(ctx context.Context, caller control.Key, in *listInput) (*rest.Output[api.LinkPage], error) {
	owner, err := c.ownerFilter(caller, in.Owner)
	if err != nil {
		return nil, err
	}
	if in.Host != "" && in.Domain == "" {
		in.Domain = everyDomain
	}
	query := &pb.ListQuery{
		Owner: owner, Search: in.Search, Tag: in.Tag, Host: in.Host, Sort: in.Sort, Trend: in.Trend,
		Cursor: in.Cursor, Limit: uint32(in.Limit), After: c.view.Cursors.Positions(),
	}
	if in.Deleted {
		query.Shelf = pb.Shelf_SHELF_DELETED
	}
	found, err := c.pageOf(ctx, in.Domain, query)
	if err != nil {
		return nil, err
	}
	page := api.LinkPage{Links: make([]api.ListedLink, len(found.GetLinks()))}
	for i, listed := range found.GetLinks() {
		if err := link.CheckReader(listed.GetLink().GetMinReader()); err != nil {
			return nil, problem.Unavailable("the link %q %v", listed.GetLink().GetKey().GetCode(), err)
		}
		page.Links[i] = api.ListedLink{Link: c.currentLink(listed.GetLink()), Clicks: listed.GetClicks(), BotClicks: listed.GetBotClicks(), Trend: listed.GetTrend()}
	}
	if found.GetNextCursor() != "" {
		page.NextCursor = &found.NextCursor
	}
	return rest.Answer(page)
}

const everyDomain = "*"

// pageOf lists one domain, or for everyDomain the next that has any of the links. Then a cursor
// begins with its domain.
func (c *Console) pageOf(ctx context.Context, host string, query *pb.ListQuery) (page *pb.LinkPage, err error) {
	query, page = proto.CloneOf(query), new(pb.LinkPage)
	if host != everyDomain {
		if query.Domain, err = c.domain(ctx, host); err != nil {
			return nil, err
		}
		return page, c.ask(ctx, rpc.List, query, page)
	}
	first, cursor, cut := strings.Cut(query.GetCursor(), "~")
	domains := c.control.Domains().Identities()
	at, known := slices.BinarySearch(domains, first)
	if !known || cut != (query.GetCursor() != "") {
		return nil, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	for query.Cursor = cursor; at < len(domains) && len(page.GetLinks()) == 0; at, query.Cursor = at+1, "" {
		query.Domain = domains[at]
		if err := c.ask(ctx, rpc.List, query, page); err != nil {
			return nil, err
		}
		if page.GetNextCursor() != "" {
			page.NextCursor = domains[at] + "~" + page.GetNextCursor()
		} else if at+1 < len(domains) {
			page.NextCursor = domains[at+1] + "~"
		}
	}
	return page, nil
}
