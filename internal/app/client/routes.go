package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"waypost/internal/domain/api"
)

// segment escapes one part of a path. Dots too: ".." would name another route.
func segment(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }

func linkPath(code string) string { return "/v1/links/" + segment(code) }

// statsBase is the path below which a link's stats are, or those of all links if code is "".
func statsBase(code string) string {
	if code == "" {
		return "/v1"
	}
	return linkPath(code)
}

// Shorten creates a link.
func (c *Client) Shorten(ctx context.Context, link api.NewLink, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodPost, "/v1/shorten", link, c.once(options))
}

// Get reads a link.
func (c *Client) Get(ctx context.Context, code string, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodGet, linkPath(code), nil, options)
}

// List reads one page of links. It takes the Params q, tag, sort, deleted, owner, cursor and limit.
func (c *Client) List(ctx context.Context, options ...Option) (*api.LinkPage, error) {
	return call[api.LinkPage](ctx, c, http.MethodGet, "/v1/links", nil, options)
}

// Edit changes a link.
func (c *Client) Edit(ctx context.Context, code string, edit api.Edit, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodPatch, linkPath(code), edit, c.once(options))
}

// Delete deletes a link.
func (c *Client) Delete(ctx context.Context, code string, options ...Option) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, linkPath(code), nil, c.once(options))
	return err
}

// Restore brings back a version of a link.
func (c *Client) Restore(ctx context.Context, code string, version uint64, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodPost, linkPath(code)+"/restore", api.Restore{Version: version}, c.once(options))
}

// History reads one page of a link's changes. It takes the Params cursor and limit.
func (c *Client) History(ctx context.Context, code string, options ...Option) (*api.HistoryPage, error) {
	return call[api.HistoryPage](ctx, c, http.MethodGet, linkPath(code)+"/history", nil, options)
}

// Stats reads a link's figures, or for "" those of many. It takes the Params window, from, to, tz, interval and the dimensions.
func (c *Client) Stats(ctx context.Context, code string, options ...Option) (*api.Stats, error) {
	return call[api.Stats](ctx, c, http.MethodGet, statsBase(code)+"/stats", nil, options)
}

// Block stops a link from redirecting, whatever its owner does.
func (c *Client) Block(ctx context.Context, code, reason string, options ...Option) (*api.Link, error) {
	return call[api.Link](ctx, c, http.MethodPost, linkPath(code)+"/block", api.Block{Reason: reason}, options)
}

// Unblock lifts a link's blocks.
func (c *Client) Unblock(ctx context.Context, code string, options ...Option) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, linkPath(code)+"/block", nil, options)
	return err
}

// CreateOwner adds an owner.
func (c *Client) CreateOwner(ctx context.Context, name string) (*api.Owner, error) {
	return call[api.Owner](ctx, c, http.MethodPost, "/v1/owners", api.NewOwner{Name: name}, nil)
}

// Owners lists the owners. It takes the Params q, offset and limit.
func (c *Client) Owners(ctx context.Context, options ...Option) (*api.OwnerList, error) {
	return call[api.OwnerList](ctx, c, http.MethodGet, "/v1/owners", nil, options)
}

// EditOwner changes an owner's settings.
func (c *Client) EditOwner(ctx context.Context, name string, settings api.OwnerSettings) (*api.Owner, error) {
	return call[api.Owner](ctx, c, http.MethodPatch, ownerPath(name), settings, nil)
}

// CreateKey makes an API key.
func (c *Client) CreateKey(ctx context.Context, key api.NewKey) (*api.CreatedKey, error) {
	return call[api.CreatedKey](ctx, c, http.MethodPost, "/v1/keys", key, nil)
}

// Keys lists the live and the lately expired keys. It takes the Param owner.
func (c *Client) Keys(ctx context.Context, options ...Option) (*api.KeyList, error) {
	return call[api.KeyList](ctx, c, http.MethodGet, "/v1/keys", nil, options)
}

// PreviewRevocation says what revoking a key would end.
func (c *Client) PreviewRevocation(ctx context.Context, id string) (*api.RevocationPreview, error) {
	return call[api.RevocationPreview](ctx, c, http.MethodGet, "/v1/keys/"+segment(id)+"/revocation", nil, nil)
}

// RevokeKey revokes a key by its id. It takes the Param descendants.
func (c *Client) RevokeKey(ctx context.Context, id string, options ...Option) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/v1/keys/"+segment(id), nil, options)
	return err
}

// Me describes the client's own key.
func (c *Client) Me(ctx context.Context) (*api.Me, error) {
	return call[api.Me](ctx, c, http.MethodGet, "/v1/me", nil, nil)
}

// Codes lists a link's codes.
func (c *Client) Codes(ctx context.Context, code string, options ...Option) (*api.CodeList, error) {
	return call[api.CodeList](ctx, c, http.MethodGet, linkPath(code)+"/codes", nil, options)
}

// AddCode gives a link an extra code.
func (c *Client) AddCode(ctx context.Context, code string, extra api.NewCode, options ...Option) (*api.Code, error) {
	return call[api.Code](ctx, c, http.MethodPost, linkPath(code)+"/codes", extra, c.once(options))
}

// DryRun says where a visitor, whom the Params describe, would go.
func (c *Client) DryRun(ctx context.Context, code string, options ...Option) (*api.Route, error) {
	return call[api.Route](ctx, c, http.MethodGet, linkPath(code)+"/dry-run", nil, options)
}

// Bulk does "create", "edit" or "delete" for each of a slice's items.
func (c *Client) Bulk(ctx context.Context, action string, items any, options ...Option) (*api.BulkResult, error) {
	return call[api.BulkResult](ctx, c.withoutTimeout(), http.MethodPost, "/v1/bulk/"+segment(action), map[string]any{"links": items}, c.once(options))
}
