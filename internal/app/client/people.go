package client

import (
	"context"
	"net/http"
	"net/url"

	"waypost/internal/domain/api"
)

func memberPath(owner, id string) string { return ownerPath(owner) + "/members/" + url.PathEscape(id) }

// Members lists an owner's people and invitations. It takes the Params q, offset and limit.
func (c *Client) Members(ctx context.Context, owner string, options ...Option) (*api.MemberList, error) {
	return call[api.MemberList](ctx, c, http.MethodGet, ownerPath(owner)+"/members", nil, options)
}

// Invite makes an invitation link.
func (c *Client) Invite(ctx context.Context, owner, email, role string) (*api.InvitedMember, error) {
	member := api.NewMember{Email: email, MemberSettings: api.MemberSettings{Role: role}}
	return call[api.InvitedMember](ctx, c, http.MethodPost, ownerPath(owner)+"/members", member, nil)
}

// ChangeRole gives a member another role.
func (c *Client) ChangeRole(ctx context.Context, owner, id, role string) (*api.Member, error) {
	return call[api.Member](ctx, c, http.MethodPatch, memberPath(owner, id), api.MemberSettings{Role: role}, nil)
}

// RemoveMember ends a person's access and keys, or withdraws an invitation.
func (c *Client) RemoveMember(ctx context.Context, owner, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, memberPath(owner, id), nil, nil)
	return err
}

// People lists the people of all owners. It takes the Params q, offset and limit.
func (c *Client) People(ctx context.Context, options ...Option) (*api.PersonList, error) {
	return call[api.PersonList](ctx, c, http.MethodGet, "/v1/people", nil, options)
}

// ResetPassword ends a person's password, and makes a link to set a new one.
func (c *Client) ResetPassword(ctx context.Context, id string) (*api.PasswordReset, error) {
	return call[api.PasswordReset](ctx, c, http.MethodPost, "/v1/people/"+url.PathEscape(id)+"/reset", nil, nil)
}

// ErasePerson begins to erase a person, or an invitation that nobody accepted.
func (c *Client) ErasePerson(ctx context.Context, id string) (*api.Erasure, error) {
	return call[api.Erasure](ctx, c, http.MethodPost, "/v1/people/"+url.PathEscape(id)+"/erase", nil, nil)
}
