package service

import (
	"cmp"
	"context"
	"strconv"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

// History lists a link's changes, oldest first.
func (s *Service) History(ctx context.Context, who access.Principal, in api.HistoryParams) (api.HistoryPage, error) {
	after, err := strconv.ParseUint(cmp.Or(in.Cursor, "0"), 10, 64)
	if err != nil {
		return api.HistoryPage{}, problem.Invalid("cursor", "cursor must be the next_cursor of an earlier page")
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return api.HistoryPage{}, err
	}
	defer cancel()
	var page api.HistoryPage
	err = s.findInTurn(ctx, who, in.LinkParams, func(current *pb.LinkEvent) error {
		events, err := s.view.History(ctx, current, after, in.Limit)
		if err != nil {
			return err
		}
		var previous *pb.LinkEvent
		if len(events) > 0 {
			previous, err = s.view.Version(ctx, current, events[0].GetVersion()-1)
		}
		page = s.historyPage(previous, events, current.GetVersion())
		return err
	})
	return page, err
}

// historyPage compares the first event with previous, which is nil at the start of a history.
func (s *Service) historyPage(previous *pb.LinkEvent, events []*pb.LinkEvent, currentVersion uint64) api.HistoryPage {
	page := api.HistoryPage{Events: make([]api.Event, len(events))}
	for i, event := range events {
		at := event.GetAt().AsTime()
		page.Events[i] = api.Event{
			Version: event.GetVersion(), Change: api.ChangeName(event), RestoredVersion: event.GetRestoredVersion(),
			At: at, By: s.actorOf(event.GetActor()),
			Link: s.LinkAt(event, at), Changes: api.Changes(previous, event),
		}
		previous = event
	}
	page.Events = page.Events[:fitting(page.Events)]
	if n := len(page.Events); n > 0 && events[n-1].GetVersion() < currentVersion {
		page.NextCursor = new(strconv.FormatUint(events[n-1].GetVersion(), 10))
	}
	return page
}
