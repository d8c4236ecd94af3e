package client

import (
	"context"
	"net/http"

	"waypost/internal/domain/api"
)

// UnknownCodes lists the codes without a link that people ask for most.
func (c *Client) UnknownCodes(ctx context.Context, options ...Option) (*api.UnknownCodeList, error) {
	return call[api.UnknownCodeList](ctx, c, http.MethodGet, "/v1/unknown-codes", nil, options)
}
