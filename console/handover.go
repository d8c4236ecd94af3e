package console

import (
	"context"
	"slices"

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

func (c *Console) handOverMany(ctx context.Context, who access.Principal, in *rest.Input[api.BulkHandover]) (*rest.Output[api.HandoverPage], error) {
	request := in.Body.Object.Value
	if slices.Contains(in.Body.Object.Null, "tag") {
		request.Tag = new("") // Refused as an empty one is, rather than taken for every link.
	}
	return rest.Answer(c.service.HandOverMany(ctx, who, request, func(err error) *api.Problem { return c.api.Problem(ctx, err) }))
}
