package service

import (
	"context"
	"time"

	"waypost/console/internal/live"
	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const tickEvery = time.Second

// Watch counts clicks as they come. Its Run must be called.
type Watch struct {
	service *Service
	who     access.Principal
	watcher *live.Watcher
}

// WatchLink counts one link's clicks from now on.
func (s *Service) WatchLink(ctx context.Context, who access.Principal, name api.LinkParams) (*Watch, error) {
	event, err := s.find(ctx, who, name)
	if err != nil {
		return nil, err
	}
	key := link.KeyOf(event.GetKey())
	return s.watch(ctx, who, func(tally *pb.Tally) bool { return link.KeyOf(tally.GetKey()) == key })
}

// WatchAll counts the clicks of an owner or a domain from now on.
func (s *Service) WatchAll(ctx context.Context, who access.Principal, params api.AmongParams) (*Watch, error) {
	among, err := s.selection(ctx, who, params)
	if err != nil {
		return nil, err
	}
	return s.watch(ctx, who, func(tally *pb.Tally) bool {
		rightOwner := among.GetOwner() == "" || among.GetOwner() == tally.GetOwner()
		rightDomain := among.Domain == nil || among.GetDomain() == tally.GetKey().GetDomain()
		return rightOwner && rightDomain
	})
}

func (s *Service) watch(ctx context.Context, who access.Principal, wants func(*pb.Tally) bool) (*Watch, error) {
	watcher, err := s.live.Watch(ctx, who.Owner, wants)
	if err != nil {
		return nil, err
	}
	return &Watch{service: s, who: who, watcher: watcher}, nil
}

// Run sends a tick at once and then one each second, until ctx ends, send fails or the key stops working.
func (w *Watch) Run(ctx context.Context, send func(api.Tick) error) {
	defer w.watcher.Close()
	for w.service.control.Works(w.who.KeyID) {
		counts := w.watcher.Take()
		tick := api.Tick{At: time.Now().UTC(), Clicks: counts.Clicks, BotClicks: counts.Bots, Links: w.service.topLinks(counts.Links)}
		if err := send(tick); err != nil {
			return
		}
		if !retry.Pause(ctx, tickEvery) {
			return
		}
	}
}
