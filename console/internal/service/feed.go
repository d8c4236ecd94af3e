package service

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	"waypost/internal/views/feed"
)

// feedPageBytes counts events as they are stored. Their JSON is up to six times that.
const feedPageBytes = pageBytes / 4

// Feed gives a page of the events that an owner may see.
func (s *Service) Feed(ctx context.Context, who access.Principal, in api.FeedParams) (api.FeedPage, error) {
	filter, err := s.feedFilter(who, in)
	if err != nil {
		return api.FeedPage{}, err
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return api.FeedPage{}, err
	}
	defer cancel()
	// Other regions are asked outside the turn, so that the owner is not charged for their distance.
	ends := s.feed.AskEnds(ctx)
	var page api.FeedPage
	err = s.reads.turns.Do(ctx, who.Owner, func() (err error) {
		page, err = s.feedPage(ctx, in, filter, ends)
		return err
	})
	if missed, ok := errors.AsType[*feed.Missed](err); ok {
		gone := problem.New(http.StatusGone, "cursor", "%v. The stats still count them. To go on without them, use this answer's next_cursor", missed)
		gone.NextCursor = s.feed.Seal(missed.Next)
		return api.FeedPage{}, gone
	}
	return page, err
}

func (s *Service) feedFilter(who access.Principal, in api.FeedParams) (filter feed.Filter, err error) {
	if in.Cursor != "" && !in.Since.IsZero() {
		return filter, problem.Invalid("since", "since says where to begin, so it cannot go with a cursor")
	}
	if err := checkSince(in.Since); err != nil {
		return filter, err
	}
	filter.Types, err = api.CheckFeedTypes(strings.FieldsFunc(in.Types, func(r rune) bool { return r == ',' || r == ' ' }))
	if err != nil {
		return filter, err
	}
	filter.Owner, err = s.ownerFilter(who, in.Owner)
	return filter, err
}

// checkSince allows for a caller whose clock is a little ahead.
func checkSince(since time.Time) error {
	if since.After(time.Now().Add(time.Minute)) {
		return problem.Invalid("since", "since is in the future")
	}
	return nil
}

func (s *Service) feedPage(ctx context.Context, in api.FeedParams, filter feed.Filter, ends feed.Ends) (api.FeedPage, error) {
	from, err := s.feedCursor(ctx, in)
	if err != nil {
		return api.FeedPage{}, err
	}
	page, err := s.feed.Read(ctx, from, filter, feed.Limit{Events: in.Limit, Bytes: feedPageBytes})
	if err != nil {
		return api.FeedPage{}, err
	}
	next := ends.Complete(page.Next)
	shown := api.FeedPage{Events: []api.FeedEvent{}, NextCursor: s.feed.Seal(next), More: page.More, AsOf: s.feed.AsOf(next)}
	for _, event := range page.Events {
		leaving, err := s.feed.Show(ctx, event)
		if err != nil {
			return api.FeedPage{}, err
		}
		if leaving != nil {
			shown.Events = append(shown.Events, *leaving)
		}
	}
	return shown, nil
}

func (s *Service) feedCursor(ctx context.Context, in api.FeedParams) (feed.Cursor, error) {
	switch {
	case in.Cursor != "":
		return s.feed.Open(in.Cursor)
	case !in.Since.IsZero():
		return s.feed.Seek(ctx, in.Since)
	}
	return feed.Cursor{}, nil
}
