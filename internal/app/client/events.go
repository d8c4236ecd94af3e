package client

import (
	"context"
	"encoding/json"
	"net/http"

	"waypost/internal/domain/api"
)

// FeedPage is a page of the feed whose events are as the server wrote them.
type FeedPage struct {
	api.FeedPage
	Events []json.RawMessage `json:"events"`
}

// Feed reads a page of the feed. It takes the Params cursor, since, types, limit and owner.
func (c *Client) Feed(ctx context.Context, options ...Option) (*FeedPage, error) {
	return call[FeedPage](ctx, c, http.MethodGet, "/v1/feed", nil, options)
}

func webhookPath(id string) string { return "/v1/webhooks/" + segment(id) }

// CreateWebhook has the events from now on sent to a URL.
func (c *Client) CreateWebhook(ctx context.Context, webhook api.NewWebhook) (*api.WebhookWithSecret, error) {
	return call[api.WebhookWithSecret](ctx, c, http.MethodPost, "/v1/webhooks", webhook, nil)
}

// Webhooks lists webhooks. It takes the Params owner, offset and limit.
func (c *Client) Webhooks(ctx context.Context, options ...Option) (*api.WebhookList, error) {
	return call[api.WebhookList](ctx, c, http.MethodGet, "/v1/webhooks", nil, options)
}

// Webhook reads one.
func (c *Client) Webhook(ctx context.Context, id string) (*api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodGet, webhookPath(id), nil, nil)
}

// EditWebhook changes, pauses or resumes a webhook.
func (c *Client) EditWebhook(ctx context.Context, id string, edit api.WebhookEdit) (*api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodPatch, webhookPath(id), edit, nil)
}

// DeleteWebhook ends a webhook.
func (c *Client) DeleteWebhook(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, webhookPath(id), nil, nil)
	return err
}

// Deliveries lists a webhook's latest attempts.
func (c *Client) Deliveries(ctx context.Context, id string) (*api.DeliveryList, error) {
	return call[api.DeliveryList](ctx, c, http.MethodGet, webhookPath(id)+"/deliveries", nil, nil)
}

// TestWebhook sends a test event. A receiver's failure is in the answer, and is no error.
func (c *Client) TestWebhook(ctx context.Context, id string) (*api.Delivery, error) {
	return call[api.Delivery](ctx, c, http.MethodPost, webhookPath(id)+"/test", nil, nil)
}

// ReplayWebhook has a webhook go on from a time.
func (c *Client) ReplayWebhook(ctx context.Context, id string, replay api.Replay) (*api.Webhook, error) {
	return call[api.Webhook](ctx, c, http.MethodPost, webhookPath(id)+"/replay", replay, nil)
}

// RotateWebhookSecret gives a webhook a new secret.
func (c *Client) RotateWebhookSecret(ctx context.Context, id string) (*api.WebhookWithSecret, error) {
	return call[api.WebhookWithSecret](ctx, c, http.MethodPost, webhookPath(id)+"/rotate", nil, nil)
}
