package rig

import (
	"context"
	"encoding/json"
	"time"

	"waypost/internal/app/client"
)

// Event is an event of the feed, with the fields of its data that tests look at.
type Event struct {
	ID        string
	Type      string
	Timestamp time.Time
	Data      struct {
		Domain, Code, Owner, Reason string
		LongURL                     string `json:"long_url"`
		Version                     uint64
		Minute                      time.Time
		Clicks                      uint64
		BotClicks                   uint64 `json:"bot_clicks"`
		Rate                        float64
		UsualRate                   float64 `json:"usual_rate"`
	}
	// JSON is all of it, as it came.
	JSON string `json:"-"`
}

func parseEvent(data []byte) (Event, error) {
	event := Event{JSON: string(data)}
	err := json.Unmarshal(data, &event)
	return event, err
}

// Distinct keeps the first event of each id.
func Distinct(events []Event) (distinct []Event) {
	seen := map[string]bool{}
	for _, event := range events {
		if !seen[event.ID] {
			seen[event.ID] = true
			distinct = append(distinct, event)
		}
	}
	return distinct
}

// FeedReader keeps a cursor and all that it has read.
type FeedReader struct {
	Cursor string
	Events []Event
	AsOf   map[string]time.Time
}

// ReadPage reads one page from any region, and reports whether there is more.
func (r *FeedReader) ReadPage(ctx context.Context, from *client.Client, options ...client.Option) (more bool, err error) {
	page, err := from.Feed(ctx, append([]client.Option{client.Param("cursor", r.Cursor)}, options...)...)
	if err != nil {
		return false, err
	}
	for _, data := range page.Events {
		event, err := parseEvent(data)
		if err != nil {
			return false, err
		}
		r.Events = append(r.Events, event)
	}
	r.Cursor, r.AsOf = page.NextCursor, page.AsOf
	return page.More, nil
}

// CatchUp reads until there is no more.
func (r *FeedReader) CatchUp(ctx context.Context, from *client.Client, options ...client.Option) error {
	for {
		more, err := r.ReadPage(ctx, from, options...)
		if !more {
			return err
		}
	}
}
