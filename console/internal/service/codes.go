package service

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// AddCode gives a link an extra code.
func (s *Service) AddCode(ctx context.Context, who access.Principal, name api.LinkParams, request api.NewCode, idempotencyKey string) (api.Code, error) {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return api.Code{}, err
	}
	if link.Erased(event) { // Its owner may be gone too, which the writer would report instead.
		return api.Code{}, link.CheckLive(event)
	}
	create := &pb.CreateLink{Domain: event.GetKey().GetDomain(), Alias: &request.Alias, Owner: event.GetOwner(), SameAs: event.GetKey()}
	if request.Domain != "" {
		create.Domain, err = s.Domain(ctx, request.Domain)
		if err != nil {
			return api.Code{}, err
		}
	}
	result, err := s.sendAndWait(ctx, s.homeOf(create.GetDomain()), who, &pb.Command{
		IdempotencyKey: idempotencyKey, Action: &pb.Command_CreateLink{CreateLink: create},
	})
	if err != nil {
		return api.Code{}, err
	}
	return s.CodeOf(link.KeyOf(result.GetLink().GetKey())), nil
}

// LiveCode is the code as named, even an extra one, unless it is deleted or erased.
func (s *Service) LiveCode(ctx context.Context, who access.Principal, name api.LinkParams) (api.Code, error) {
	event, err := s.findCode(ctx, who, name)
	if err != nil {
		return api.Code{}, err
	}
	return s.CodeOf(link.KeyOf(event.GetKey())), link.CheckLive(event)
}

// Codes lists a link's own code, and then its extra ones.
func (s *Service) Codes(ctx context.Context, who access.Principal, in api.LinkParams) (list api.CodeList, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err = s.findInTurn(ctx, who, in, func(event *pb.LinkEvent) (err error) {
		list, err = s.codesOf(ctx, link.KeyOf(event.GetKey()))
		return err
	})
	return list, err
}

func (s *Service) codesOf(ctx context.Context, own link.Key) (api.CodeList, error) {
	keys, err := s.view.ExtraCodes(ctx, own)
	if err != nil {
		return api.CodeList{}, err
	}
	list := api.CodeList{Codes: []api.Code{s.CodeOf(own)}}
	for _, key := range keys {
		extra, err := s.view.Get(ctx, key)
		if err != nil {
			return api.CodeList{}, err
		}
		if !extra.GetDeleted() && link.KeyOf(extra.GetSameAs()) == own {
			list.Codes = append(list.Codes, s.CodeOf(key))
		}
	}
	return list, nil
}
