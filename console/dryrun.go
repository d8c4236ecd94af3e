package console

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

type dryRunInput struct {
	LinkParams
	IP        string    `query:"ip" doc:"The visitor's address. With user_agent, it settles the side of a split."`
	UserAgent string    `query:"user_agent"`
	Language  string    `query:"language" doc:"A tag such as de, or a whole Accept-Language header."`
	Query     string    `query:"query" doc:"The visit's query string."`
	At        time.Time `query:"at" doc:"Now by default."`
	Country   string    `query:"country" doc:"Instead of what ip tells."`
	Device    string    `query:"device" doc:"Instead of what user_agent tells."`
	OS        string    `query:"os" doc:"Instead of what user_agent tells."`
}

func (c *Console) dryRun(ctx context.Context, caller control.Key, in *dryRunInput) (*rest.Output[api.Route], error) {
	event, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	uses, err := c.view.Uses(ctx, event)
	if err != nil {
		return nil, err
	}
	var route pb.Route
	if err := c.ask(ctx, rpc.Route, &pb.RouteQuery{
		Key: event.GetKey(), Ip: in.IP, UserAgent: in.UserAgent, AcceptLanguage: in.Language, Query: in.Query,
		At: timestamppb.New(cmp.Or(in.At, time.Now())), Country: in.Country, Device: in.Device, Os: in.OS,
		UsedUp: uses > 0 && uses >= event.GetSettings().GetMaxClicks(),
	}, &route); err != nil {
		return nil, err
	}
	return rest.Answer(api.Route{
		Status: int(route.GetStatus()), Location: route.GetLocation(), Variant: route.GetVariant(), Steps: route.GetSteps(),
		Visitor: api.Visitor{Country: route.GetCountry(), Device: route.GetDevice(), OS: route.GetOs(), Language: route.GetLanguage()},
	})
}
