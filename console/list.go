package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/api"
	"waypost/internal/control"
	"waypost/internal/rpc"
	pb "waypost/proto"
)

type listInput struct {
	Search  string `query:"q" doc:"Words that must all occur in the code, title, tags or destination."`
	Tag     string `query:"tag"`
	Sort    string `query:"sort" doc:"newest (the default), oldest, updated or clicks."`
	Deleted bool   `query:"deleted" doc:"List the deleted links instead of the live ones."`
	Owner   string `query:"owner" doc:"Admins only. Without it, admins see every owner's links."`
	Domain  string `query:"domain" doc:"The short domain. Without it, the default one."`
	Cursor  string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit   int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

func (c *Console) listLinks(ctx context.Context, caller control.Key, in *listInput) (*rest.Output[api.LinkPage], error) {
	owner, err := c.ownerFilter(caller, in.Owner)
	if err != nil {
		return nil, err
	}
	domain, err := c.domain(in.Domain)
	if err != nil {
		return nil, err
	}
	var found pb.LinkPage
	if err := c.ask(ctx, rpc.List, &pb.ListQuery{
		Owner: owner, Domain: domain, Search: in.Search, Tag: in.Tag, Sort: in.Sort, Deleted: in.Deleted,
		Cursor: in.Cursor, Limit: uint32(in.Limit), After: c.view.Cursors.Positions(),
	}, &found); err != nil {
		return nil, err
	}
	page := api.LinkPage{Links: make([]api.ListedLink, len(found.GetLinks()))}
	for i, listed := range found.GetLinks() {
		page.Links[i] = api.ListedLink{Link: c.currentLink(listed.GetLink()), Clicks: listed.GetClicks(), BotClicks: listed.GetBotClicks()}
	}
	if found.GetNextCursor() != "" {
		page.NextCursor = &found.NextCursor
	}
	return rest.Answer(page)
}
