package webhooks

import (
	"context"
	"sync"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/views/feed"
)

// maxLanes is how many requests one receiver gets at once. Each is for another link.
const maxLanes = 16

// outcome is how a page's delivery went.
type outcome struct {
	// done is true for each event that needs no further attempt.
	done []bool
	// failure is the failed attempt that counts most, or nil.
	failure *attempt
	// err is Waypost's own, or the end of the sender.
	err error
}

// round is a page's delivery under way.
type round struct {
	*sender
	events []*feed.Event

	mu sync.Mutex
	// waiting has, for each link that no lane has taken yet, the indexes of its events.
	waiting [][]int
	outcome outcome
	// balance is the failures less the successes.
	balance int
}

// deliver tries each event once. A link's events go one after another, and stop at the first that fails.
func (s *sender) deliver(ctx context.Context, events []*feed.Event) outcome {
	r := &round{sender: s, events: events, waiting: byLink(events), outcome: outcome{done: make([]bool, len(events))}}
	var lanes sync.WaitGroup
	for range min(len(r.waiting), maxLanes) - 1 {
		leave, err := s.lanes.Enter(ctx, s.webhook.GetOwner(), 1)
		if err != nil {
			break // The first lane is always there.
		}
		lanes.Go(func() {
			defer leave()
			r.work(ctx)
		})
	}
	r.work(ctx)
	lanes.Wait()
	return r.outcome
}

func byLink(events []*feed.Event) (links [][]int) {
	found := map[link.Key]int{}
	for i, event := range events {
		at, known := found[event.Link]
		if !known {
			at = len(links)
			found[event.Link] = at
			links = append(links, nil)
		}
		links[at] = append(links[at], i)
	}
	return links
}

func (r *round) work(ctx context.Context) {
	for indexes := r.nextLink(); indexes != nil; indexes = r.nextLink() {
		for _, index := range indexes {
			tried, err := r.try(ctx, r.events[index])
			goOn := r.record(index, tried, err)
			if !goOn {
				break
			}
		}
	}
}

func (r *round) nextLink() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 || r.isOver() {
		return nil
	}
	next := r.waiting[0]
	r.waiting = r.waiting[1:]
	return next
}

// isOver reports whether the rest of the page is not worth trying. The caller holds the lock.
func (r *round) isOver() bool {
	return r.outcome.err != nil || r.outcome.failure.asksForRest() || r.balance >= maxLanes
}

// try gives no attempt for an event that needs none.
func (r *round) try(ctx context.Context, event *feed.Event) (*attempt, error) {
	if len(r.ahead) > 0 && r.ahead[event.ID()] {
		return nil, nil
	}
	if err := r.pay(ctx, r.webhook, event.Size); err != nil {
		return nil, err
	}
	for !r.isCurrent() { // The dispatcher stops this sender soon, unless it was a passing suspension.
		if !retry.Pause(ctx, reviewEvery) {
			return nil, ctx.Err()
		}
	}
	shown, err := r.Reader.Show(ctx, event)
	if shown == nil {
		return nil, err
	}
	tried, err := r.send(ctx, r.webhook, *shown)
	if err != nil {
		return nil, err
	}
	tried.Key = event.Link.Proto()
	r.progress.record(tried.Delivery)
	return tried, nil
}

// record notes how one event went, and reports whether its link's next one may follow.
func (r *round) record(index int, tried *attempt, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
		r.outcome.err = err
	case tried != nil && tried.GetError() != "":
		r.balance++
		if worst := r.outcome.failure; worst == nil || !worst.gone() && (tried.gone() || tried.retryAfter > worst.retryAfter) {
			r.outcome.failure = tried
		}
	default:
		r.balance = max(r.balance-1, 0)
		r.outcome.done[index] = true
	}
	return r.outcome.done[index] && !r.isOver()
}
