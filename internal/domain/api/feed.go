package api

import (
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// The types of the feed's events.
const (
	LinkCreated       = "link.created"
	LinkUpdated       = "link.updated"
	LinkDeleted       = "link.deleted"
	LinkRestored      = "link.restored"
	LinkTransferred   = "link.transferred"
	LinkErased        = "link.erased"
	CodeAdded         = "code.added"
	CodeRemoved       = "code.removed"
	LinkBlocked       = "link.blocked"
	LinkUnblocked     = "link.unblocked"
	ClicksCounted     = "clicks.counted"
	LinkSpiked        = "link.spike"
	ConversionCreated = "conversion.created"

	// WebhookTested is sent only to a webhook, when someone asks for a test.
	WebhookTested = "webhook.test"
)

// FeedTypes lists the types that a reader or a webhook can ask for.
var FeedTypes = []string{
	LinkCreated, LinkUpdated, LinkDeleted, LinkRestored, LinkTransferred, LinkErased, CodeAdded, CodeRemoved,
	LinkBlocked, LinkUnblocked, ClicksCounted, LinkSpiked, ConversionCreated,
}

// LinkEventTypes names the changes that leave a link with content, in the feed and in the audit trail.
var LinkEventTypes = map[pb.Change]string{
	pb.Change_CHANGE_CREATED:     LinkCreated,
	pb.Change_CHANGE_EDITED:      LinkUpdated,
	pb.Change_CHANGE_DELETED:     LinkDeleted,
	pb.Change_CHANGE_RESTORED:    LinkRestored,
	pb.Change_CHANGE_HANDED_OVER: LinkTransferred,
}

// CheckFeedTypes gives the types without repeats, in the order of FeedTypes. It refuses an unknown one.
func CheckFeedTypes(types []string) ([]string, error) {
	for _, name := range types {
		if !slices.Contains(FeedTypes, name) {
			return nil, problem.Invalid("types", "%.64q is no type of event: choose from %s", name, strings.Join(FeedTypes, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(FeedTypes), func(name string) bool { return !slices.Contains(types, name) }), nil
}

// FeedParams ask for a page of the feed.
type FeedParams struct {
	Cursor string    `query:"cursor" doc:"The next_cursor of the page before, from any region. Without it, the beginning."`
	Since  time.Time `query:"since" doc:"Instead of a cursor: begin at this time."`
	Types  string    `query:"types" example:"link.created,clicks.counted" doc:"The types of event wanted, between commas. Without it, all. The cursor passes over the others."`
	Limit  int       `query:"limit" minimum:"1" maximum:"10000" default:"1000" doc:"The most events on the page. It is also cut by its size and by time."`
	Owner  string    `query:"owner" doc:"Admins only. Without it, admins get every owner's events."`
}

// FeedPage answers GET /v1/feed.
type FeedPage struct {
	Events     []FeedEvent          `json:"events" nullable:"false" doc:"This page's events, the oldest first."`
	NextCursor string               `json:"next_cursor" doc:"Where to go on, now or later."`
	More       bool                 `json:"more" doc:"Whether the logs already hold more to read. It can be true on an empty page."`
	AsOf       map[string]time.Time `json:"as_of" doc:"By region: every event of it from before this time is on this page or an earlier one. 1970 until anything is certain."`
}

// FeedEvent is something that has happened. It is also the body of a webhook's request.
type FeedEvent struct {
	ID        string    `json:"id" doc:"It never changes. An event can come more than once: take each id once."`
	Type      string    `json:"type" example:"link.created" doc:"What has happened. More types may be added."`
	Timestamp time.Time `json:"timestamp" doc:"When it happened."`
	Data      any       `json:"data" doc:"An object that depends on the type, and always has short_url, domain, code and owner. The manual's page on the feed has the rest."`
}

// OwnedCode names a link in an event. It is all the data of link.unblocked and link.erased.
type OwnedCode struct {
	Code
	Owner string `json:"owner"`
}

// BlockedLink is the data of link.blocked.
type BlockedLink struct {
	OwnedCode
	Reason string `json:"reason"`
}

// ExtraCode is the data of code.added and code.removed.
type ExtraCode struct {
	OwnedCode
	// Link is the one that the code stands for.
	Link Code `json:"link"`
}

// CountedClicks is the data of clicks.counted: clicks to add to a link's minute.
type CountedClicks struct {
	OwnedCode
	Minute    time.Time `json:"minute"`
	Clicks    uint64    `json:"clicks"`
	BotClicks uint64    `json:"bot_clicks"`
}

// Spike is the data of link.spike. The rates are people's clicks a minute.
type Spike struct {
	OwnedCode
	Rate      float64 `json:"rate"`
	UsualRate float64 `json:"usual_rate"`
}

// CreatedConversion is the data of conversion.created.
type CreatedConversion struct {
	OwnedCode
	Event     string    `json:"event"`
	ID        string    `json:"id"`
	Amount    *int64    `json:"amount,omitempty"`
	Currency  string    `json:"currency,omitempty"`
	ClickedAt time.Time `json:"clicked_at"`
	Variant   string    `json:"variant,omitempty"`
	Country   string    `json:"country,omitempty"`
	Device    string    `json:"device,omitempty"`
}

// WebhookTest is the data of webhook.test.
type WebhookTest struct {
	WebhookID string `json:"webhook_id"`
	Owner     string `json:"owner"`
}
