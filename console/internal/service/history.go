package service

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
)

// History lists a link's changes, oldest first.
func (s *Service) History(ctx context.Context, who access.Principal, in api.HistoryParams) (api.HistoryPage, error) {
	after, err := strconv.ParseUint(cmp.Or(in.Cursor, "0"), 10, 64)
	if err != nil {
		return api.HistoryPage{}, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	current, err := s.find(ctx, who, in.LinkParams)
	if err != nil {
		return api.HistoryPage{}, err
	}
	events, err := s.view.History(ctx, current, after, in.Limit)
	if err != nil {
		return api.HistoryPage{}, err
	}
	page := api.HistoryPage{Events: make([]api.Event, len(events))}
	for i, event := range events {
		at := event.GetAt().AsTime()
		page.Events[i] = api.Event{
			Version: event.GetVersion(), Change: strings.ToLower(strings.TrimPrefix(event.GetChange().String(), "CHANGE_")), RestoredVersion: event.GetRestoredVersion(),
			At: at, By: api.Actor{Owner: event.GetActor().GetOwner(), Key: event.GetActor().GetKeyName()},
			Link: s.linkAt(event, at),
		}
	}
	if n := len(events); n > 0 && events[n-1].GetVersion() < current.GetVersion() {
		page.NextCursor = new(strconv.FormatUint(events[n-1].GetVersion(), 10))
	}
	return page, nil
}
