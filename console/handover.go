package console

import (
	"context"

	"waypost/console/internal/parse"
	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

type handoverInput struct {
	LinkParams
	IfMatch string `header:"If-Match" doc:"Apply only while the link has this ETag."`
	Body    rest.Body[api.Handover]
}

func (c *Console) handOverLink(ctx context.Context, who access.Principal, in *handoverInput) (*linkOutput, error) {
	ifMatch, err := parse.IfMatch(in.IfMatch)
	if err != nil {
		return nil, err
	}
	moved, err := c.service.HandOver(ctx, who, in.LinkParams, ifMatch, in.Body.Object.Value)
	return &linkOutput{ETag: parse.ETag(moved.Version), Body: moved}, err
}

func (c *Console) handOverMany(ctx context.Context, who access.Principal, request api.BulkHandover) (api.HandoverPage, error) {
	return c.service.HandOverMany(ctx, who, request, func(err error) *api.Problem { return c.api.Problem(ctx, err) })
}
