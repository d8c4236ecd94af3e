package service

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// DryRun asks an edge where a visitor would go, and why.
func (s *Service) DryRun(ctx context.Context, who access.Principal, in api.DryRunParams) (api.Route, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	query := &pb.RouteQuery{
		Ip: in.IP, UserAgent: in.UserAgent, AcceptLanguage: in.Language, Query: in.Query, Path: in.Path,
		At: timestamppb.New(cmp.Or(in.At, time.Now())), Country: in.Country, Device: in.Device, Os: in.OS,
	}
	err := s.findInTurn(ctx, who, in.LinkParams, func(event *pb.LinkEvent) error {
		uses, err := s.view.Uses(ctx, event)
		query.Key = event.GetKey()
		query.UsedUp = link.UsedUp(event, uses)
		return err
	})
	if err != nil {
		return api.Route{}, err
	}
	var route pb.Route
	if err := s.ask(ctx, who, rpc.Route, query, &route); err != nil {
		return api.Route{}, err
	}
	return api.Route{
		Status: int(route.GetStatus()), Location: route.GetLocation(), Variant: route.GetVariant(), Steps: route.GetSteps(),
		Visitor: api.Visitor{Country: route.GetCountry(), Device: route.GetDevice(), OS: route.GetOs(), Language: route.GetLanguage()},
	}, nil
}
