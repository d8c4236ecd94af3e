package client

import (
	"context"
	"net/http"

	"waypost/internal/domain/api"
)

// ShareLink makes a read-only page of a link's stats.
func (c *Client) ShareLink(ctx context.Context, code string, share api.NewShare, options ...Option) (*api.CreatedShare, error) {
	return call[api.CreatedShare](ctx, c, http.MethodPost, linkPath(code)+"/shares", share, options)
}

// ShareTag makes a read-only page of a tag's stats. It takes the Param owner.
func (c *Client) ShareTag(ctx context.Context, tag string, share api.NewShare, options ...Option) (*api.CreatedShare, error) {
	return call[api.CreatedShare](ctx, c, http.MethodPost, "/v1/tags/"+segment(tag)+"/shares", share, options)
}

// Shares lists shares. It takes the Params owner, offset and limit.
func (c *Client) Shares(ctx context.Context, options ...Option) (*api.ShareList, error) {
	return call[api.ShareList](ctx, c, http.MethodGet, "/v1/shares", nil, options)
}

// RevokeShare ends a share.
func (c *Client) RevokeShare(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/v1/shares/"+segment(id), nil, nil)
	return err
}

// SharedStats reads the stats of the share whose token is the client's key.
func (c *Client) SharedStats(ctx context.Context, options ...Option) (*api.Stats, error) {
	return call[api.Stats](ctx, c, http.MethodGet, "/v1/shared/stats", nil, options)
}
