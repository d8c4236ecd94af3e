package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

type addCodeInput struct {
	LinkParams
	RetryParams
	Body rest.Body[api.NewCode]
}

func (c *Console) addCode(ctx context.Context, caller control.Key, in *addCodeInput) (*rest.Output[api.Code], error) {
	event, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	if err := checkLive(event); err != nil {
		return nil, err
	}
	request := in.Body.Object.Value
	create := &pb.CreateLink{Domain: event.GetKey().GetDomain(), Alias: &request.Alias, Owner: event.GetOwner(), SameAs: event.GetKey()}
	if request.Domain != "" {
		if create.Domain, err = c.domain(ctx, request.Domain); err != nil {
			return nil, err
		}
	}
	result, err := c.send(ctx, c.homeOf(create.GetDomain()), caller, &pb.Command{
		IdempotencyKey: in.IdempotencyKey, Action: &pb.Command_CreateLink{CreateLink: create},
	})
	if err != nil {
		return nil, err
	}
	return rest.Answer(c.codeOf(link.KeyOf(result.GetLink().GetKey())))
}

func (c *Console) listCodes(ctx context.Context, caller control.Key, in *LinkParams) (*rest.Output[api.CodeList], error) {
	event, err := c.find(ctx, caller, *in)
	if err != nil {
		return nil, err
	}
	own := link.KeyOf(event.GetKey())
	keys, err := c.view.ExtraCodes(ctx, own)
	if err != nil {
		return nil, err
	}
	list := api.CodeList{Codes: []api.Code{c.codeOf(own)}}
	for _, key := range keys {
		extra, err := c.view.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if !extra.GetDeleted() && link.KeyOf(extra.GetSameAs()) == own {
			list.Codes = append(list.Codes, c.codeOf(key))
		}
	}
	return rest.Answer(list)
}
