package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"waypost/internal/domain/api"
)

// Audit lists a page of who changed what. It takes the Params actor, since, until, link, domain, owner, cursor and limit.
func (c *Client) Audit(ctx context.Context, options ...Option) (*api.AuditPage, error) {
	return call[api.AuditPage](ctx, c, http.MethodGet, "/v1/audit", nil, options)
}

// ExportAudit writes the audit trail. It takes the Param format, and those of Audit that filter.
func (c *Client) ExportAudit(ctx context.Context, to io.Writer, options ...Option) error {
	return c.download(ctx, "/v1/audit/export", to, options)
}

// Undo takes back what a key or a person did to links, or with DryRun says what it would do.
func (c *Client) Undo(ctx context.Context, request api.Undo) (*api.UndoResult, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	r := newRequest(http.MethodPost, "/v1/undo", nil)
	r.header.Set("Content-Type", "application/json")
	result := new(api.UndoResult)
	err = c.stream(ctx, r, bytes.NewReader(body), func(answer io.Reader) error {
		if err := json.NewDecoder(answer).Decode(result); err != nil {
			return fmt.Errorf("the undo was cut off (%w): run it again, which goes on where it stopped", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}
