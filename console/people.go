package console

import (
	"context"

	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

func (c *Console) addPeopleRoutes() {
	s := c.service
	rest.Add(c.api, route(access.ListPeople, "GET /v1/owners/{name}/members", "list-members", "List an owner's people and invitations"), rest.WithParams(s.Members))
	rest.Add(c.api, created(route(access.ManagePeople, "POST /v1/owners/{name}/members", "invite-member", "Make an invitation link")), c.invite)
	rest.Add(c.api, route(access.ManagePeople, "PATCH /v1/owners/{name}/members/{id}", "edit-member", "Change a person's role"), c.changeRole)
	rest.Add(c.api, route(access.RemovePerson, "DELETE /v1/owners/{name}/members/{id}", "remove-member", "End a person's access and keys, or withdraw an invitation"), rest.NoContent(s.RemoveMember))
	rest.Add(c.api, route(access.Oversee, "GET /v1/people", "list-people", "List the people of all owners"), rest.WithParams(s.People))
	rest.Add(c.api, route(access.Administer, "POST /v1/people/{id}/reset", "reset-password", "End a person's password, and make a link to set a new one"), c.resetPassword)
	rest.Add(c.api, accepted(route(access.Administer, "POST /v1/people/{id}/erase", "erase-person", "Erase a person, or an invitation that nobody accepted, for good")), rest.WithParams(s.ErasePerson))
}

type inviteInput struct {
	OwnerParams
	Body rest.Body[api.NewMember]
}

func (c *Console) invite(ctx context.Context, who access.Principal, in *inviteInput) (*rest.Output[api.InvitedMember], error) {
	return rest.Answer(c.service.Invite(ctx, who, in.Name, in.Body.Object.Value, c.publicURL(ctx)))
}

type roleInput struct {
	api.MemberParams
	Body rest.Body[api.MemberSettings]
}

func (c *Console) changeRole(ctx context.Context, who access.Principal, in *roleInput) (*rest.Output[api.Member], error) {
	return rest.Answer(c.service.ChangeRole(ctx, who, in.MemberParams, in.Body.Object.Value.Role))
}

func (c *Console) resetPassword(ctx context.Context, who access.Principal, in *api.PersonParams) (*rest.Output[api.PasswordReset], error) {
	return rest.Answer(c.service.ResetPassword(ctx, who, *in, c.publicURL(ctx)))
}
