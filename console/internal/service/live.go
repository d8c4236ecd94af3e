package service

import (
	"context"
	"time"

	"waypost/console/internal/live"
	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
)

const tickEvery = time.Second

// Watch counts clicks as they come. Its Run must be called.
type Watch struct {
	service *Service
	watcher *live.Watcher
	// lost reports that the caller may no longer see what is watched. It can be nil.
	lost func(context.Context) bool
}

// WatchLink counts one link's clicks from now on.
func (s *Service) WatchLink(ctx context.Context, who access.Principal, name api.LinkParams) (*Watch, error) {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return nil, err
	}
	key := link.KeyOf(event.GetKey())
	watch, err := s.watch(ctx, who, live.Filter{Link: key})
	if err != nil {
		return nil, err
	}
	watch.lost = func(ctx context.Context) bool {
		owner := s.presentOwner(ctx, who, key)
		return owner != "" && !access.May(who, access.Read, access.Resource{Owner: owner})
	}
	return watch, nil
}

// WatchAll counts the clicks of an owner or a domain from now on.
func (s *Service) WatchAll(ctx context.Context, who access.Principal, params api.AmongParams) (*Watch, error) {
	among, err := s.selection(ctx, who, params)
	if err != nil {
		return nil, err
	}
	return s.watch(ctx, who, live.Filter{Owner: among.GetOwner(), Domain: among.Domain})
}

func (s *Service) watch(ctx context.Context, who access.Principal, filter live.Filter) (*Watch, error) {
	watcher, err := s.live.Watch(ctx, who.Owner, filter)
	if err != nil {
		return nil, err
	}
	return &Watch{service: s, watcher: watcher}, nil
}

// Run sends a tick at once and then one each second, until ctx ends, send fails or the link is handed over.
func (w *Watch) Run(ctx context.Context, send func(api.Tick) error) {
	defer w.watcher.Close()
	for {
		counts := w.watcher.Take()
		tick := api.Tick{
			At: time.Now().UTC(), Clicks: counts.Clicks, BotClicks: counts.Bots,
			Links: w.service.topLinks(counts.Links), Truncated: counts.OtherClicks > 0, OtherClicks: counts.OtherClicks,
		}
		if err := send(tick); err != nil {
			return
		}
		if !retry.Pause(ctx, tickEvery) || w.lost != nil && w.lost(ctx) {
			return
		}
	}
}
