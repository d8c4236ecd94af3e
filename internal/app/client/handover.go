package client

import (
	"context"
	"net/http"

	"waypost/internal/domain/api"
)

// HandOver gives a link to another owner. Repeating it is safe.
func (c *Client) HandOver(ctx context.Context, code string, handover api.Handover, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodPost, linkPath(code)+"/transfer", handover, c.once(options))
}

// HandOverMany gives the next links of an owner or a tag to another owner. Repeating it is safe.
func (c *Client) HandOverMany(ctx context.Context, handover api.BulkHandover) (*api.HandoverPage, error) {
	return call[api.HandoverPage](ctx, c.withoutTimeout(), http.MethodPost, "/v1/bulk/transfer", handover, c.once(nil))
}
