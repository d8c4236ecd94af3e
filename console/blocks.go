package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

type blockInput struct {
	LinkParams
	Body rest.Body[api.Block]
}

// blockLink goes to the local region, so that it works while the link's home is out of reach.
func (c *Console) blockLink(ctx context.Context, caller control.Key, in *blockInput) (*rest.Output[api.Link], error) {
	event, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	block := &pb.Block{Key: event.GetKey(), Reason: in.Body.Object.Value.Reason}
	if _, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_BlockLink{BlockLink: block}}); err != nil {
		return nil, err
	}
	return rest.Answer(c.currentLink(event))
}

func (c *Console) unblockLink(ctx context.Context, caller control.Key, in *LinkParams) (*struct{}, error) {
	event, err := c.find(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	unblock := &pb.Unblock{Key: event.GetKey()}
	_, err = c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_UnblockLink{UnblockLink: unblock}})
	return nil, err
}

// OwnerParams name an owner.
type OwnerParams struct {
	Name string `path:"name"`
}

type suspendInput struct {
	OwnerParams
	Body rest.Body[api.Block]
}

func (c *Console) suspendOwner(ctx context.Context, caller control.Key, in *suspendInput) (*struct{}, error) {
	block := &pb.Block{Owner: in.Name, Reason: in.Body.Object.Value.Reason}
	_, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_BlockLink{BlockLink: block}})
	return nil, err
}

func (c *Console) reinstateOwner(ctx context.Context, caller control.Key, in *OwnerParams) (*struct{}, error) {
	if !c.control.HasOwner(in.Name) {
		return nil, problem.NotFound("there is no owner %.80q", in.Name)
	}
	_, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_UnblockLink{UnblockLink: &pb.Unblock{Owner: in.Name}}})
	return nil, err
}

// RangeParams pick a part of a list that is held in memory.
type RangeParams struct {
	Offset int `query:"offset" minimum:"0"`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

func within[T any](all []T, params *RangeParams) []T {
	all = all[min(params.Offset, len(all)):]
	return all[:min(params.Limit, len(all))]
}

func (c *Console) subjectOf(target control.Target) api.Subject {
	if target.Owner != "" {
		return api.Subject{Owner: target.Owner}
	}
	return api.Subject{Link: new(c.codeOf(target.Key))}
}

func (c *Console) listBlocks(_ context.Context, _ control.Key, in *RangeParams) (*rest.Output[api.BlockList], error) {
	targets := c.control.Blocked()
	list := api.BlockList{Blocks: []api.BlockRecord{}, Total: len(targets)}
	for _, target := range within(targets, in) {
		if blocks := c.control.Blocks(target); len(blocks) > 0 {
			last := blocks[len(blocks)-1]
			list.Blocks = append(list.Blocks, api.BlockRecord{
				Subject: c.subjectOf(target), Reason: last.Reason, At: last.At, By: api.Actor{Owner: last.By.GetOwner(), Key: last.By.GetKeyName()},
			})
		}
	}
	return rest.Answer(list)
}
