package api

import "time"

// The formats of a webhook's requests.
const (
	StandardFormat = "standard"
	SlackFormat    = "slack"
)

// The states of a webhook.
const (
	WebhookActive  = "active"
	WebhookFailing = "failing"
	WebhookPaused  = "paused"
	WebhookUnknown = "unknown"
)

// NewWebhook is the body of POST /v1/webhooks.
type NewWebhook struct {
	URL        string   `json:"url" example:"https://hooks.example/waypost" doc:"Gets a POST for each event. Its address must be public, or allowed by --outbound-allow."`
	Types      []string `json:"types,omitempty" doc:"The types of event wanted. Without any, all; or in the format slack, link.spike."`
	Name       string   `json:"name,omitempty" doc:"Tells it from your other webhooks, in up to 64 bytes."`
	Format     string   `json:"format,omitempty" enum:"standard,slack" doc:"standard, the default, sends the event as the feed gives it. slack sends a chat message."`
	Owner      string   `json:"owner,omitempty" doc:"Admins only. Without it, the caller's own."`
	EveryOwner bool     `json:"every_owner,omitempty" doc:"Admins only: it gets the events of all owners."`
}

// WebhookEdit is the body of PATCH /v1/webhooks/{id}. A nil field stays as it is.
type WebhookEdit struct {
	URL    *string  `json:"url,omitempty" doc:"Gets the events that are not delivered yet, and all later ones."`
	Types  []string `json:"types,omitzero" doc:"Replaces the types of event wanted. Without any, all; or in the format slack, link.spike."`
	Name   *string  `json:"name,omitempty" doc:"Tells it from your other webhooks, in up to 64 bytes."`
	Format *string  `json:"format,omitempty" enum:"standard,slack" doc:"standard sends the event as the feed gives it. slack sends a chat message."`
	Paused *bool    `json:"paused,omitempty" doc:"true holds its events back. false resumes from where it stopped, whoever paused it."`
}

// Webhook describes a webhook.
type Webhook struct {
	ID         string    `json:"id" doc:"Names the webhook. It is no secret."`
	Name       string    `json:"name" doc:"Tells it from your other webhooks."`
	Owner      string    `json:"owner" doc:"Whose events it gets."`
	EveryOwner bool      `json:"every_owner" doc:"Whether it gets the events of all owners."`
	URL        string    `json:"url" doc:"Gets a POST for each event."`
	Types      []string  `json:"types" nullable:"false" doc:"The types of event that it gets. Empty means all."`
	Format     string    `json:"format" doc:"standard or slack."`
	Region     string    `json:"region" doc:"The region that delivers its events."`
	CreatedAt  time.Time `json:"created_at" doc:"When it was made."`
	KeeperID   string    `json:"keeper_id" doc:"The id of the key or the person who changed it last. It works only while they may manage it."`
	KeeperName string    `json:"keeper_name" doc:"What to call them."`

	State         string     `json:"state" doc:"active, failing, paused, or unknown if no notifier of its region answered."`
	Paused        bool       `json:"paused" doc:"Whether its events are held back, for any reason."`
	Reason        string     `json:"reason,omitempty" doc:"Why it is not active."`
	FailingSince  *time.Time `json:"failing_since,omitempty" doc:"When its oldest undelivered event first failed."`
	NextAttemptAt *time.Time `json:"next_attempt_at,omitempty" doc:"When that event is tried again."`
	LastDelivery  *Delivery  `json:"last_delivery,omitempty" doc:"The latest attempt."`

	FormerSecretUntil *time.Time `json:"former_secret_until,omitempty" doc:"Until then, requests are also signed with the secret before this one."`
}

// WebhookWithSecret is a webhook that has just been given a secret.
type WebhookWithSecret struct {
	Webhook
	Secret string `json:"secret" doc:"Verifies its requests with a Standard Webhooks library. Shown only here."`
}

// WebhookList answers GET /v1/webhooks.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks" nullable:"false" doc:"The webhooks, the latest first."`
	Total    int       `json:"total" doc:"How many there are, whatever offset and limit say."`
}

// Delivery is one attempt to deliver an event.
type Delivery struct {
	EventID   string    `json:"event_id" doc:"The event's id, which is also the request's webhook-id."`
	Type      string    `json:"type" doc:"The event's type."`
	Link      *Code     `json:"link,omitempty" doc:"The link that the event is about."`
	Timestamp time.Time `json:"timestamp" doc:"The event's own time, from which it can be replayed."`
	At        time.Time `json:"at" doc:"When the attempt began."`
	TookMS    int       `json:"took_ms" doc:"How long it took, in milliseconds."`
	Delivered bool      `json:"delivered" doc:"Whether the receiver answered with 2xx."`
	Status    int       `json:"status,omitempty" doc:"The answer's HTTP status, if there was one."`
	Error     string    `json:"error,omitempty" doc:"Why it failed."`
}

// DeliveryList answers GET /v1/webhooks/{id}/deliveries.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries" nullable:"false" doc:"The last 25 attempts, the latest first."`
}

// Replay is the body of POST /v1/webhooks/{id}/replay.
type Replay struct {
	Since time.Time `json:"since" doc:"The webhook goes on from this time, as far back as the logs reach. Undelivered events from before it are skipped."`
}

// WebhookParams name a webhook.
type WebhookParams struct {
	ID string `path:"id" doc:"The webhook's id, as the list of webhooks gives it."`
}

// WebhookListParams pick webhooks.
type WebhookListParams struct {
	Owner string `query:"owner" doc:"Admins only. Without it, admins see every owner's webhooks."`
	RangeParams
}
