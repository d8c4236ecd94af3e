package service

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

const (
	readTimeout = 15 * time.Second
	// readingOwners is how many owners' reads can run at once. Most of them wait for the link store.
	readingOwners = 64
	readSavings   = 5 * time.Second
	// pageBytes is the most JSON in a page of several links. A link's JSON can be six times its stored size.
	pageBytes = 2 << 20
	// Decoding a link of largeLinkBytes or more is charged to the caller, who can wait largeLinkPatience for it.
	largeLinkBytes    = 64 << 10
	largeLinkPatience = 10 * time.Second
)

// readBudget shares the console's own work on reads between owners. Analytics and the edges share theirs.
type readBudget struct {
	spent      *budget.Rate
	turns      *budget.Reads
	pages      *budget.Queue
	largeLinks *budget.Rate
}

func newReadBudget(budgets *budget.Budgets) *readBudget {
	spent := budgets.Rate(budget.ReadTime, readSavings)
	return &readBudget{
		spent:      spent,
		turns:      budgets.Reads(spent, readingOwners),
		pages:      budgets.Queue(budget.PagesAtOnce, budget.EveryOwner, budget.WaitingReads),
		largeLinks: budgets.Rate(budget.LargeLinkLoads, time.Second),
	}
}

// beginPage waits until the owner may hold another page, and gives the context in which to read it.
// The page counts until the request's ctx ends, since it stays in memory while it is being sent.
func (r *readBudget) beginPage(ctx context.Context, who access.Principal) (context.Context, context.CancelFunc, error) {
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	// Half of the time is kept for the read itself.
	waiting, stopWaiting := context.WithTimeout(ctx, readTimeout/2)
	defer stopWaiting()
	leave, err := r.pages.Enter(waiting, who.Owner, 1)
	if err != nil {
		cancel()
		return nil, nil, err
	}
	context.AfterFunc(ctx, leave)
	return reading, cancel, nil
}

// fitting is how many of the items go on a page: those within pageBytes, and always the first.
func fitting[Item any](items []Item) int {
	size := 0
	for i := range items {
		encoded, _ := json.Marshal(&items[i]) // An item that cannot be encoded fails when it is sent.
		size += len(encoded)
		if i > 0 && size > pageBytes {
			return i
		}
	}
	return len(items)
}

// findInTurn is find in the owner's turn. use must keep little of the link, which can be large.
func (s *Service) findInTurn(ctx context.Context, who access.Principal, name api.LinkParams, use func(*pb.LinkEvent) error) error {
	return s.reads.turns.Do(ctx, who.Owner, func() error {
		began := time.Now()
		event, err := s.find(ctx, who, name)
		if err != nil {
			return err
		}
		if proto.Size(event) >= largeLinkBytes {
			defer giveway.After(ctx, began) // Before the answer is encoded, and before the owner's next read.
		}
		return use(event)
	})
}

// ask queries this region's analytics, or for a dry run one of its edges.
func (s *Service) ask(ctx context.Context, who access.Principal, subject string, query, answer proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var err error
	if subject == rpc.Route {
		err = rpc.Ask(ctx, s.mesh.Local.Conn, subject, who.Owner, query, answer)
	} else {
		err = s.analytics.Ask(ctx, subject, who.Account(), query, answer)
	}
	switch {
	case !errors.Is(err, rpc.ErrNoAnswer):
		return err
	case subject == rpc.Route:
		return problem.Unavailable("no edge answered in region %s; try again", s.mesh.Local.Name)
	}
	return problem.Unavailable("analytics did not answer in region %s; try again", s.mesh.Local.Name)
}
