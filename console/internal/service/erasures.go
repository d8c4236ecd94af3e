package service

import (
	"context"
	"slices"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

var errErasureUnseen = problem.Unavailable("the erasure has begun, but this server has yet to see it: ask again")

// EraseLink begins to erase a link everywhere.
func (s *Service) EraseLink(ctx context.Context, who access.Principal, in api.LinkParams) (api.Erasure, error) {
	event, err := s.find(ctx, who, in)
	if err != nil {
		return api.Erasure{}, err
	}
	return s.erase(ctx, who, &pb.Erasure{Key: event.GetKey()})
}

// EraseOwner begins to erase all of an owner's links everywhere.
func (s *Service) EraseOwner(ctx context.Context, who access.Principal, in api.OwnerParams) (api.Erasure, error) {
	return s.erase(ctx, who, &pb.Erasure{Owner: in.Name})
}

// erase can be repeated, and then describes the erasure that is already under way.
func (s *Service) erase(ctx context.Context, who access.Principal, request *pb.Erasure) (api.Erasure, error) {
	if err := s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_Erase{Erase: request}}); err != nil {
		return api.Erasure{}, err
	}
	erasure, found := s.control.ErasureOf(control.TargetOf(request))
	if !found {
		return api.Erasure{}, errErasureUnseen
	}
	return s.erasureOf(erasure), nil
}

// Erasures lists the erasures, the latest first.
func (s *Service) Erasures(_ context.Context, who access.Principal, in api.RangeParams) (api.ErasureList, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.ErasureList{}, err
	}
	all := slices.Concat(s.control.Erasures(), s.control.PersonErasures())
	slices.SortFunc(all, control.LatestFirst)
	list := api.ErasureList{Erasures: []api.Erasure{}, Total: len(all)}
	for _, erasure := range within(all, in) {
		list.Erasures = append(list.Erasures, s.erasureOf(erasure))
	}
	return list, nil
}

func (s *Service) erasureOf(erasure control.Erasure) api.Erasure {
	shown := api.Erasure{ID: erasure.ID, Person: erasure.Person, At: erasure.At, Done: true, Regions: map[string]api.ErasureRegion{}}
	links, stats := control.PersonErased, control.PersonErased
	if erasure.Person == "" {
		shown.Subject = s.subjectOf(erasure.Target)
		links, stats = control.LinksErased, control.StatsErased
	}
	for _, region := range s.mesh.Origins {
		if !region.Retired() {
			steps := api.ErasureRegion{
				Links: unlessZero(s.control.Confirmed(erasure.ID, region.ID, links)),
				Stats: unlessZero(s.control.Confirmed(erasure.ID, region.ID, stats)),
			}
			shown.Regions[region.Name] = steps
			shown.Done = shown.Done && steps.Links != nil && steps.Stats != nil
		}
	}
	return shown
}
