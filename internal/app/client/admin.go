package client

import (
	"context"
	"net/http"

	"waypost/internal/domain/api"
)

// Domains lists the domains that the key can use.
func (c *Client) Domains(ctx context.Context) (*api.DomainList, error) {
	return call[api.DomainList](ctx, c, http.MethodGet, "/v1/domains", nil, nil)
}

// AddDomain registers a domain.
func (c *Client) AddDomain(ctx context.Context, domain api.NewDomain) (*api.Domain, error) {
	return call[api.Domain](ctx, c, http.MethodPost, "/v1/domains", domain, nil)
}

// EditDomain changes a domain.
func (c *Client) EditDomain(ctx context.Context, host string, settings api.DomainSettings) (*api.Domain, error) {
	return call[api.Domain](ctx, c, http.MethodPatch, "/v1/domains/"+segment(host), settings, nil)
}

// RemoveDomain stops serving a domain.
func (c *Client) RemoveDomain(ctx context.Context, host string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/v1/domains/"+segment(host), nil, nil)
	return err
}

func ownerPath(name string) string { return "/v1/owners/" + segment(name) }

// Suspend stops an owner's links and changes.
func (c *Client) Suspend(ctx context.Context, owner, reason string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, ownerPath(owner)+"/suspend", api.Block{Reason: reason}, nil)
	return err
}

// Reinstate lifts a suspension.
func (c *Client) Reinstate(ctx context.Context, owner string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, ownerPath(owner)+"/suspend", nil, nil)
	return err
}

// Blocks lists the blocked links and suspended owners. It takes the Params offset and limit.
func (c *Client) Blocks(ctx context.Context, options ...Option) (*api.BlockList, error) {
	return call[api.BlockList](ctx, c, http.MethodGet, "/v1/blocks", nil, options)
}

// Erase begins a link's erasure, or says how far it has come.
func (c *Client) Erase(ctx context.Context, code string, options ...Option) (*api.Erasure, error) {
	return call[api.Erasure](ctx, c, http.MethodPost, linkPath(code)+"/erase", nil, options)
}

// EraseOwner is Erase for all of an owner's links.
func (c *Client) EraseOwner(ctx context.Context, owner string) (*api.Erasure, error) {
	return call[api.Erasure](ctx, c, http.MethodPost, ownerPath(owner)+"/erase", nil, nil)
}

// Erasures lists the erasures. It takes the Params offset and limit.
func (c *Client) Erasures(ctx context.Context, options ...Option) (*api.ErasureList, error) {
	return call[api.ErasureList](ctx, c, http.MethodGet, "/v1/erasures", nil, options)
}
