// Package api holds the JSON types of the REST API, whose tags become the OpenAPI description.
// Its table of link settings connects those types to the stored form and to the command line.
package api

import (
	"encoding/json"
	"time"
)

// Headers that the console and the client share.
const (
	IdempotencyKeyHeader = "Idempotency-Key"
	// ReplayedHeader is "true" on an answer that repeats an earlier one.
	ReplayedHeader = "Idempotent-Replayed"
)

// NewLink is the body of POST /v1/shorten.
type NewLink struct {
	LongURL         string     `json:"long_url" doc:"The destination." example:"https://example.org/spring-sale"`
	Alias           string     `json:"alias,omitempty" doc:"A code of your choice, which can have several segments, as in store/donut. Without it, one is minted."`
	Domain          string     `json:"domain,omitempty" doc:"The short domain. Without it, the owner's default one."`
	Title           string     `json:"title,omitempty" doc:"A title, for lists and search."`
	Tags            []string   `json:"tags,omitempty" doc:"Up to 50 labels, for filtering. Of those that differ only in letter case, the first is kept."`
	TTLDays         *int64     `json:"ttl_days,omitempty" doc:"Expire this many days from now. Excludes expires_at."`
	ExpiresAt       *time.Time `json:"expires_at,omitempty" doc:"From then on, visitors get 410 or the fallback."`
	ForwardQuery    *bool      `json:"forward_query,omitempty" doc:"Pass a visit's query on to the destination. True by default."`
	RedirectStatus  *uint32    `json:"redirect_status,omitempty" maximum:"999" doc:"301, 302 (the default), 307 or 308."`
	CacheTTLSeconds *uint32    `json:"cache_ttl_seconds,omitempty" maximum:"2592000" doc:"How long browsers and CDNs may keep the redirect, during which its clicks are not seen. 0, the default, means not at all."`
	CodeStyle       string     `json:"code_style,omitempty" enum:"snowflake,short,random," doc:"How the code is minted. Without it, or if empty, as the domain says."`
	Reuse           bool       `json:"reuse,omitempty" doc:"Answer 200 with the link that an earlier reuse made for the same destination and settings."`
	Options
}

// Edit is the body of PUT and PATCH /v1/links/{code}. A nil field stays as it is.
type Edit struct {
	LongURL         *string    `json:"long_url,omitempty" doc:"The destination. It cannot be cleared."`
	Title           *string    `json:"title,omitempty" nullable:"true" doc:"A title, for lists and search."`
	Tags            []string   `json:"tags,omitzero" doc:"Replaces all tags. Of those that differ only in letter case, the first is kept."`
	TTLDays         *int64     `json:"ttl_days,omitempty" nullable:"true" doc:"Expire this many days from now. Excludes expires_at."`
	ExpiresAt       *time.Time `json:"expires_at,omitempty" nullable:"true" doc:"From then on, visitors get 410 or the fallback."`
	ForwardQuery    *bool      `json:"forward_query,omitempty" nullable:"true" doc:"Pass a visit's query on to the destination. True by default."`
	RedirectStatus  *uint32    `json:"redirect_status,omitempty" nullable:"true" maximum:"999" doc:"301, 302 (the default), 307 or 308."`
	CacheTTLSeconds *uint32    `json:"cache_ttl_seconds,omitempty" nullable:"true" maximum:"2592000" doc:"How long browsers and CDNs may keep the redirect, during which its clicks are not seen. 0, the default, means not at all."`
	Options
	// Clear holds the JSON names of the fields to send as null.
	Clear []string `json:"-"`
}

// MarshalJSON adds a null for each cleared field.
func (e Edit) MarshalJSON() ([]byte, error) {
	type plain Edit
	data, err := json.Marshal(plain(e))
	if err != nil || len(e.Clear) == 0 {
		return data, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	for _, name := range e.Clear {
		fields[name] = json.RawMessage("null")
	}
	return json.Marshal(fields)
}

// Restore is the body of POST /v1/links/{code}/restore.
type Restore struct {
	Version uint64 `json:"version" doc:"The version whose settings to bring back."`
}

// Block is the body of POST /v1/links/{code}/block.
type Block struct {
	Reason string `json:"reason" doc:"Shown to the link's owner."`
}

// ListedLink is a link with its all-time totals.
type ListedLink struct {
	Link
	Clicks      uint64          `json:"clicks" doc:"People's clicks, of all time."`
	BotClicks   uint64          `json:"bot_clicks" doc:"Bots' clicks, of all time."`
	Trend       []uint64        `json:"trend,omitempty" doc:"People's clicks on each of the last 14 days in UTC, today last."`
	Conversions []ConversionSum `json:"conversions,omitempty" doc:"Of all time: up to 5 events, the most frequent first, and then other. Left out if there are none."`
}

// LinkPage is one page of GET /v1/links.
type LinkPage struct {
	Links      []ListedLink `json:"links" nullable:"false" doc:"This page's links."`
	NextCursor *string      `json:"next_cursor" doc:"Null on the last page."`
}

// HistoryPage is one page of a link's changes, oldest first.
type HistoryPage struct {
	Events     []Event `json:"events" nullable:"false" doc:"This page's changes, oldest first."`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Event is one change of a link.
type Event struct {
	Version         uint64        `json:"version" doc:"The version that this change made."`
	Change          string        `json:"change" enum:"created,edited,deleted,restored,erased" doc:"The kind of change."`
	RestoredVersion uint64        `json:"restored_version,omitempty" doc:"The version that a restore brought back."`
	At              time.Time     `json:"at" doc:"When the change was made."`
	By              Actor         `json:"by" doc:"Who made the change."`
	Link            Link          `json:"link" doc:"The link as this change left it. Blocks are no part of history."`
	Changes         []FieldChange `json:"changes" nullable:"false" doc:"What differs from the version before, or for the first one from the defaults."`
}

// Actor says who made a change.
type Actor struct {
	ID      string `json:"id" doc:"The key's or the person's id. Empty for Waypost itself."`
	Name    string `json:"name" doc:"The key's name, or the person's address."`
	Owner   string `json:"owner" doc:"The owner of the key, or the one in which the person acted."`
	Key     string `json:"key" doc:"The API key's name. Empty for a person."`
	Undoing string `json:"undoing,omitempty" doc:"If this change is part of an undo: the id of the key or person whose changes it took back."`
}

// NewCode is the body of POST /v1/links/{code}/codes.
type NewCode struct {
	Alias  string `json:"alias" doc:"The extra code. A removed one of the same link is brought back."`
	Domain string `json:"domain,omitempty" doc:"Without it, the link's own."`
}

// Code is one of a link's codes.
type Code struct {
	ShortURL string `json:"short_url" doc:"The address that visitors use."`
	Code     string `json:"code" doc:"The short URL's path, without its first slash."`
	Domain   string `json:"domain" doc:"The short URL's host."`
}

// CodeList answers GET /v1/links/{code}/codes.
type CodeList struct {
	Codes   []Code        `json:"codes" nullable:"false" doc:"The link's own, then its extra ones."`
	Removed []RemovedCode `json:"removed" nullable:"false" doc:"Its deleted extra codes. Adding one again, or restoring it, brings it back."`
}

// RemovedCode is an extra code that was deleted.
type RemovedCode struct {
	Code
	Version uint64 `json:"version" doc:"The code's own version, for a restore and its If-Match."`
}
