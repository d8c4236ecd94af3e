package service

import (
	"cmp"
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	pb "waypost/proto"
)

// Me describes the principal, and this server.
func (s *Service) Me(_ context.Context, who access.Principal) (api.Me, error) {
	var regions []string
	for _, region := range s.mesh.Origins {
		if !region.Retired() {
			regions = append(regions, region.Name)
		}
	}
	return api.Me{
		Regions: regions, Notice: s.notice,
		Owner: who.Owner, Scope: access.ScopeName(who.Scope), KeyID: who.KeyID, KeyName: who.KeyName,
		Region: s.mesh.Local.Name, BaseURL: s.base.String(), Person: s.personOf(s.control.Person(who.PersonID)),
	}, nil
}

// Owners lists the owners by name.
func (s *Service) Owners(_ context.Context, who access.Principal) (api.OwnerList, error) {
	if err := access.Check(who, access.Oversee, access.Resource{}); err != nil {
		return api.OwnerList{}, err
	}
	list := api.OwnerList{Owners: []api.Owner{}}
	for _, owner := range s.control.Owners() {
		list.Owners = append(list.Owners, s.ownerOf(owner))
	}
	return list, nil
}

func (s *Service) ownerOf(owner control.Owner) api.Owner {
	target := control.Target{Owner: owner.Name}
	_, erased := s.control.ErasureOf(target)
	return api.Owner{Name: owner.Name, CreatedAt: owner.CreatedAt, Suspended: len(s.control.Blocks(target)) > 0, Erased: erased}
}

// CreateOwner adds a person or a team.
func (s *Service) CreateOwner(ctx context.Context, who access.Principal, request api.NewOwner) (api.Owner, error) {
	owner := &pb.Owner{Name: request.Name}
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, &pb.Command{Action: &pb.Command_CreateOwner{CreateOwner: owner}})
	if err != nil {
		return api.Owner{}, err
	}
	event := result.GetControl()
	return api.Owner{Name: event.GetOwnerCreated().GetName(), CreatedAt: event.GetAt().AsTime()}, nil
}

// Keys lists the keys that are not revoked.
func (s *Service) Keys(_ context.Context, who access.Principal, in api.KeyListParams) (api.KeyList, error) {
	owner, err := s.ownerFilter(who, in.Owner)
	if err != nil {
		return api.KeyList{}, err
	}
	list := api.KeyList{Keys: []api.Key{}}
	for _, key := range s.control.Keys(owner) {
		if key.RevokedAt.IsZero() {
			list.Keys = append(list.Keys, api.Key{
				ID: key.ID, Name: key.Name, Owner: key.Owner, Scope: access.ScopeName(key.Scope), CreatedAt: key.CreatedAt,
			})
		}
	}
	return list, nil
}

// CreateKey makes the token here, so that only its hash crosses NATS.
func (s *Service) CreateKey(ctx context.Context, who access.Principal, request api.NewKey) (api.CreatedKey, error) {
	token := control.NewToken()
	key := s.control.KeyFor(token, cmp.Or(request.Owner, who.Owner), request.Name, access.ScopeNamed(request.Scope))
	result, err := s.sendAndWait(ctx, s.mesh.Local, who, &pb.Command{Action: &pb.Command_CreateKey{CreateKey: key}})
	if err != nil {
		return api.CreatedKey{}, err
	}
	key = control.KeyCreated(result.GetControl())
	return api.CreatedKey{Token: token, Key: api.Key{
		ID: key.GetId(), Name: key.GetName(), Owner: key.GetOwner(), Scope: access.ScopeName(key.GetScope()),
		CreatedAt: result.GetControl().GetAt().AsTime(),
	}}, nil
}

// RevokeKey ends a key, and its sessions.
func (s *Service) RevokeKey(ctx context.Context, who access.Principal, key api.KeyParams) error {
	return s.sendHere(ctx, who, &pb.Command{Action: &pb.Command_RevokeKey{RevokeKey: &pb.Revocation{KeyId: key.ID}}})
}
