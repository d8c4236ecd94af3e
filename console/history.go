package console

import (
	"cmp"
	"context"
	"strconv"

	"waypost/console/internal/rest"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
)

type historyInput struct {
	LinkParams
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"200" default:"100"`
}

func (c *Console) history(ctx context.Context, caller control.Key, in *historyInput) (*rest.Output[api.HistoryPage], error) {
	after, err := strconv.ParseUint(cmp.Or(in.Cursor, "0"), 10, 64)
	if err != nil {
		return nil, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	current, err := c.find(ctx, caller, in.LinkParams)
	if err != nil {
		return nil, err
	}
	events, err := c.view.History(ctx, current, after, in.Limit)
	if err != nil {
		return nil, err
	}
	page := api.HistoryPage{Events: make([]api.Event, len(events))}
	for i, event := range events {
		at := event.GetAt().AsTime()
		page.Events[i] = api.Event{
			Version: event.GetVersion(), Change: enumName(event.GetChange()), RestoredVersion: event.GetRestoredVersion(),
			At: at, By: api.Actor{Owner: event.GetActor().GetOwner(), Key: event.GetActor().GetKeyName()},
			Link: c.linkAt(event, at),
		}
	}
	if n := len(events); n > 0 && events[n-1].GetVersion() < current.GetVersion() {
		page.NextCursor = new(strconv.FormatUint(events[n-1].GetVersion(), 10))
	}
	return rest.Answer(page)
}
