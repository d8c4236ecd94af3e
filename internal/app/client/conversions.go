package client

import (
	"context"
	"net/http"

	"waypost/internal/domain/api"
)

// ReportConversion reports a conversion. It counts once, however often it is sent.
func (c *Client) ReportConversion(ctx context.Context, report api.NewConversion) (*api.AcceptedConversion, error) {
	return call[api.AcceptedConversion](ctx, c, http.MethodPost, "/v1/conversions", report, c.once(nil))
}
