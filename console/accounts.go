package console

import (
	"cmp"
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

var scopes = map[string]pb.Scope{"read": read, "write": write, "admin": admin}

func (c *Console) me(_ context.Context, caller control.Key, _ *struct{}) (*rest.Output[api.Me], error) {
	var regions []string
	for _, region := range c.mesh.Origins {
		if !region.Retired() {
			regions = append(regions, region.Name)
		}
	}
	return rest.Answer(api.Me{
		Regions: regions, Notice: c.notice,
		Owner: caller.Owner, Scope: enumName(caller.Scope), KeyID: caller.ID, KeyName: caller.Name,
		Region: c.mesh.Local.Name, BaseURL: c.base.String(),
	})
}

func (c *Console) listOwners(context.Context, control.Key, *struct{}) (*rest.Output[api.OwnerList], error) {
	list := api.OwnerList{Owners: []api.Owner{}}
	for _, owner := range c.control.Owners() {
		list.Owners = append(list.Owners, c.ownerOf(owner))
	}
	return rest.Answer(list)
}

func (c *Console) ownerOf(owner control.Owner) api.Owner {
	target := control.Target{Owner: owner.Name}
	_, erased := c.control.ErasureOf(target)
	return api.Owner{Name: owner.Name, CreatedAt: owner.CreatedAt, Suspended: len(c.control.Blocks(target)) > 0, Erased: erased}
}

type createOwnerInput struct{ Body rest.Body[api.NewOwner] }

func (c *Console) createOwner(ctx context.Context, caller control.Key, in *createOwnerInput) (*rest.Output[api.Owner], error) {
	owner := &pb.Owner{Name: in.Body.Object.Value.Name}
	result, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_CreateOwner{CreateOwner: owner}})
	if err != nil {
		return nil, err
	}
	event := result.GetControl()
	return rest.Answer(api.Owner{Name: event.GetOwnerCreated().GetName(), CreatedAt: event.GetAt().AsTime()})
}

type listKeysInput struct {
	Owner string `query:"owner" doc:"Admins only. Without it, admins see every owner's keys."`
}

func (c *Console) listKeys(_ context.Context, caller control.Key, in *listKeysInput) (*rest.Output[api.KeyList], error) {
	owner, err := c.ownerFilter(caller, in.Owner)
	if err != nil {
		return nil, err
	}
	list := api.KeyList{Keys: []api.Key{}}
	for _, key := range c.control.Keys(owner) {
		if key.RevokedAt.IsZero() {
			list.Keys = append(list.Keys, api.Key{
				ID: key.ID, Name: key.Name, Owner: key.Owner, Scope: enumName(key.Scope), CreatedAt: key.CreatedAt,
			})
		}
	}
	return rest.Answer(list)
}

type createKeyInput struct{ Body rest.Body[api.NewKey] }

// createKey makes the token here, so that only its hash crosses NATS.
func (c *Console) createKey(ctx context.Context, caller control.Key, in *createKeyInput) (*rest.Output[api.CreatedKey], error) {
	request := in.Body.Object.Value
	scope, known := scopes[request.Scope]
	if !known {
		return nil, problem.Invalid("scope", "scope must be read, write or admin")
	}
	token := control.NewToken()
	key := c.control.KeyFor(token, cmp.Or(request.Owner, caller.Owner), request.Name, scope)
	result, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_CreateKey{CreateKey: key}})
	if err != nil {
		return nil, err
	}
	key = result.GetControl().GetKeyCreated()
	return rest.Answer(api.CreatedKey{Token: token, Key: api.Key{
		ID: key.GetId(), Name: key.GetName(), Owner: key.GetOwner(), Scope: enumName(key.GetScope()),
		CreatedAt: result.GetControl().GetAt().AsTime(),
	}})
}

type revokeKeyInput struct {
	ID string `path:"id"`
}

func (c *Console) revokeKey(ctx context.Context, caller control.Key, in *revokeKeyInput) (*struct{}, error) {
	_, err := c.send(ctx, c.mesh.Local, caller, &pb.Command{Action: &pb.Command_RevokeKey{RevokeKey: &pb.Revocation{KeyId: in.ID}}})
	return nil, err
}
