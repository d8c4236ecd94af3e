package console

import (
	"context"
	"slices"

	"waypost/console/internal/rest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
)

// WebhookParams name a webhook.
type WebhookParams = api.WebhookParams

func (c *Console) addEventRoutes() {
	s := c.service
	rest.Add(c.api, route(access.Read, "GET /v1/feed", "read-feed", "Read what has happened, the oldest first"), rest.WithParams(s.Feed))

	rest.Add(c.api, created(route(access.KeepWebhook, "POST /v1/webhooks", "create-webhook", "Have the events from now on sent to a URL")), rest.WithBody(s.CreateWebhook))
	rest.Add(c.api, route(access.ListWebhooks, "GET /v1/webhooks", "list-webhooks", "List the webhooks"), rest.WithParams(s.Webhooks))
	rest.Add(c.api, route(access.ListWebhooks, "GET /v1/webhooks/{id}", "get-webhook", "Read a webhook"), rest.WithParams(s.Webhook))
	rest.Add(c.api, route(access.KeepWebhook, "PATCH /v1/webhooks/{id}", "edit-webhook", "Change the fields given, pause or resume"), c.editWebhook)
	rest.Add(c.api, route(access.DeleteWebhook, "DELETE /v1/webhooks/{id}", "delete-webhook", "Delete a webhook"), rest.NoContent(s.DeleteWebhook))
	rest.Add(c.api, route(access.ListWebhooks, "GET /v1/webhooks/{id}/deliveries", "list-deliveries", "List a webhook's latest attempts"), rest.WithParams(s.Deliveries))
	rest.Add(c.api, route(access.KeepWebhook, "POST /v1/webhooks/{id}/test", "test-webhook", "Send a test event, and say how that went"), rest.WithParams(s.TestWebhook))
	rest.Add(c.api, route(access.KeepWebhook, "POST /v1/webhooks/{id}/replay", "replay-webhook", "Have a webhook go on from a time"), c.replayWebhook)
	rest.Add(c.api, route(access.KeepWebhook, "POST /v1/webhooks/{id}/rotate", "rotate-webhook-secret", "Give a webhook a new secret"), rest.WithParams(s.RotateWebhookSecret))
}

type webhookInput[T any] struct {
	WebhookParams
	Body rest.Body[T]
}

func (c *Console) editWebhook(ctx context.Context, who access.Principal, in *webhookInput[api.WebhookEdit]) (*rest.Output[api.Webhook], error) {
	body := in.Body.Object
	return rest.Answer(c.service.EditWebhook(ctx, who, in.WebhookParams, body.Value, slices.Concat(body.Set, body.Null)))
}

func (c *Console) replayWebhook(ctx context.Context, who access.Principal, in *webhookInput[api.Replay]) (*rest.Output[api.Webhook], error) {
	return rest.Answer(c.service.ReplayWebhook(ctx, who, in.WebhookParams, in.Body.Object.Value))
}
