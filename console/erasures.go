package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

func (c *Console) eraseLink(ctx context.Context, caller control.Key, in *LinkParams) (*rest.Output[api.Erasure], error) {
	event, err := c.find(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	return c.erase(ctx, caller, &pb.Erasure{Key: event.GetKey()})
}

func (c *Console) eraseOwner(ctx context.Context, caller control.Key, in *OwnerParams) (*rest.Output[api.Erasure], error) {
	return c.erase(ctx, caller, &pb.Erasure{Owner: in.Name})
}

// erase goes to the local region, as a block does. Asking again gives the first request.
func (c *Console) erase(ctx context.Context, caller control.Key, request *pb.Erasure) (*rest.Output[api.Erasure], error) {
	if _, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_Erase{Erase: request}}); err != nil {
		return nil, err
	}
	erasure, found := c.control.ErasureOf(control.TargetOf(request))
	if !found {
		return nil, problem.Unavailable("the erasure has begun, but this server has yet to see it: ask again")
	}
	return rest.Answer(c.erasureOf(erasure))
}

func (c *Console) listErasures(_ context.Context, _ control.Key, in *RangeParams) (*rest.Output[api.ErasureList], error) {
	all := c.control.Erasures()
	list := api.ErasureList{Erasures: []api.Erasure{}, Total: len(all)}
	for _, erasure := range within(all, in) {
		list.Erasures = append(list.Erasures, c.erasureOf(erasure))
	}
	return rest.Answer(list)
}

func (c *Console) erasureOf(erasure control.Erasure) api.Erasure {
	shown := api.Erasure{ID: erasure.ID, Subject: c.subjectOf(erasure.Target), At: erasure.At, Done: true, Regions: map[string]api.ErasureRegion{}}
	for _, region := range c.mesh.Origins {
		if !region.Retired() {
			steps := api.ErasureRegion{
				Links: unlessZero(c.control.Confirmed(erasure.ID, region.ID, control.LinksErased)),
				Stats: unlessZero(c.control.Confirmed(erasure.ID, region.ID, control.StatsErased)),
			}
			shown.Regions[region.Name], shown.Done = steps, shown.Done && steps.Links != nil && steps.Stats != nil
		}
	}
	return shown
}
