package console

import (
	"context"
	"slices"

	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

type blockInput struct {
	LinkParams
	Body rest.Body[api.Block]
}

func (c *Console) blockLink(ctx context.Context, who access.Principal, in *blockInput) (*rest.Output[api.Link], error) {
	return rest.Answer(c.service.Block(ctx, who, in.LinkParams, in.Body.Object.Value.Reason))
}

type suspendInput struct {
	OwnerParams
	Body rest.Body[api.Block]
}

func (c *Console) suspendOwner(ctx context.Context, who access.Principal, in *suspendInput) (*struct{}, error) {
	return nil, c.service.Suspend(ctx, who, in.OwnerParams, in.Body.Object.Value.Reason)
}

type editOwnerInput struct {
	OwnerParams
	Body rest.Body[api.OwnerSettings]
}

func (c *Console) editOwner(ctx context.Context, who access.Principal, in *editOwnerInput) (*rest.Output[api.Owner], error) {
	body := in.Body.Object
	return rest.Answer(c.service.EditOwner(ctx, who, in.OwnerParams, body.Value, slices.Concat(body.Set, body.Null)))
}

type addDomainInput struct{ Body rest.Body[api.NewDomain] }

func (c *Console) addDomain(ctx context.Context, who access.Principal, in *addDomainInput) (*rest.Output[api.Domain], error) {
	return rest.Answer(c.service.AddDomain(ctx, who, in.Body.Object.Value, in.Body.Object.Set))
}

type editDomainInput struct {
	HostParams
	Body rest.Body[api.DomainSettings]
}

func (c *Console) editDomain(ctx context.Context, who access.Principal, in *editDomainInput) (*rest.Output[api.Domain], error) {
	body := in.Body.Object
	return rest.Answer(c.service.EditDomain(ctx, who, in.HostParams, body.Value, slices.Concat(body.Set, body.Null)))
}
