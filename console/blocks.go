package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/api"
	"waypost/internal/control"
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
