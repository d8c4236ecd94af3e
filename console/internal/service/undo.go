package service

import (
	"context"
	"hash/maphash"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/console/internal/trail"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// longestLimitWait is the longest Retry-After that an export or an undo waits for.
	longestLimitWait = time.Minute
	concurrentUndos  = 64
	// maxSeenLinks bounds an undo's memory. Past it, a link can be listed a second time.
	maxSeenLinks = 1 << 20
)

// Undo takes back what a key or a person did to links. It keeps no state: the links' histories say what is left to do.
type Undo struct {
	service *Service
	who     access.Principal
	filter  trail.Filter
	// Summary is complete once EachKey and EachLink have returned.
	Summary api.UndoSummary
}

// NewUndo checks a request, so that a caller can refuse before it begins to answer.
func (s *Service) NewUndo(ctx context.Context, who access.Principal, request api.Undo) (*Undo, error) {
	if err := access.Check(who, access.Undo, access.Resource{}); err != nil {
		return nil, err
	}
	switch {
	case request.Actor == "":
		return nil, problem.Invalid("actor", "actor must be the id of a key or a person")
	case request.Since.After(time.Now().Add(time.Minute)):
		return nil, problem.Invalid("since", "since is in the future: check its time zone")
	}
	ctx, cancel, err := s.reads.beginPage(ctx, who)
	if err != nil {
		return nil, err
	}
	defer cancel()
	filter, err := s.trailFilter(ctx, who, api.AuditFilter{Actor: request.Actor, Since: request.Since, Owner: request.Owner})
	if err != nil {
		return nil, err
	}
	summary := api.UndoSummary{DryRun: request.DryRun, Counts: map[string]int{}, MissingRegions: append([]string{}, s.catchUp(ctx)...)}
	return &Undo{service: s, who: who, filter: filter, Summary: summary}, nil
}

// EachKey visits the keys that the actor made, and counts its other changes that are not to links.
func (u *Undo) EachKey(ctx context.Context, visit func(api.MadeKey) error) error {
	s := u.service
	t := &Trail{service: s, who: u.who, filter: u.filter, search: trail.NewSearch(s.controlLogs(), u.filter, s.logger)}
	return t.Each(ctx, func(events []api.AuditEvent) error {
		for _, event := range events {
			if event.Type != trail.KeyCreated {
				u.Summary.OtherChanges++
				continue
			}
			id := event.Details["id"]
			key := api.MadeKey{ID: id, Name: event.Details["name"], Owner: event.Owner, Scope: event.Details["scope"], Works: s.control.Works(id)}
			if err := visit(key); err != nil {
				return err
			}
		}
		return nil
	})
}

// touched is a link that the actor changed, with the size of that event.
type touched struct {
	key  link.Key
	size int
}

// EachLink undoes each link that the actor changed, and visits the result. It slows down to the owner's budgets.
func (u *Undo) EachLink(ctx context.Context, visit func(api.UndoneLink) error) error {
	s := u.service
	search := trail.NewSearch(s.linkLogs(), u.filter, s.logger)
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	for !search.Done() {
		if len(seen) >= maxSeenLinks {
			clear(seen)
		}
		var links []touched
		collect := func(_ context.Context, entry *trail.Entry) (more bool, err error) {
			key := link.KeyOf(entry.Link.GetKey())
			hash := maphash.Comparable(seed, key)
			if !seen[hash] {
				seen[hash] = true
				links = append(links, touched{key: key, size: proto.Size(entry.Link)})
			}
			return len(links) < eventsPerTurn, nil
		}
		err := WaitOutLimits(ctx, longestLimitWait, func() error { return s.searchInTurn(ctx, u.who, search, collect) })
		if err != nil {
			return err
		}
		if err := u.undoAll(ctx, links, visit); err != nil {
			return err
		}
	}
	return nil
}

// undoAll works on several links at once, and visits them in their order.
func (u *Undo) undoAll(ctx context.Context, links []touched, visit func(api.UndoneLink) error) error {
	results := make([]*api.UndoneLink, len(links))
	var undoing errgroup.Group
	undoing.SetLimit(concurrentUndos)
	for i, l := range links {
		undoing.Go(func() error {
			results[i] = u.undoLink(ctx, l)
			return ctx.Err()
		})
	}
	if err := undoing.Wait(); err != nil {
		return err
	}
	for _, result := range results {
		if result == nil {
			continue
		}
		u.Summary.Counts[result.Outcome]++
		if err := visit(*result); err != nil {
			return err
		}
	}
	return nil
}

// meteredHistory charges an owner for reading histories, and waits while they are in debt.
type meteredHistory struct {
	service *Service
	owner   string
}

// historyReadTime is charged for each read of the link store. Timing it would charge for the wait among the other reads.
const historyReadTime = 100 * time.Microsecond

// History implements past.History.
func (h meteredHistory) History(ctx context.Context, current *pb.LinkEvent, afterVersion uint64, limit int) ([]*pb.LinkEvent, error) {
	spent := h.service.reads.spent
	if err := spent.Spend(ctx, h.owner, int(historyReadTime), longestLimitWait); err != nil {
		return nil, err
	}
	events, err := h.service.view.History(ctx, current, afterVersion, limit)
	size := 0
	for _, event := range events {
		size += proto.Size(event)
	}
	spent.Charge(h.owner, size*int(encodeTime))
	return events, err
}
