package analytics

import (
	"context"
	"errors"
	"sync"

	"waypost/internal/base/retry"
	"waypost/internal/logs/rpc"
	"waypost/internal/logs/statsstores"
)

// answerQueries takes queries until ctx ends. Consoles choose a process and ask on its own subjects.
// Those of an earlier release ask on shared ones, where a process listens unless another should answer instead.
func (a *Analytics) answerQueries(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	stopOwn, err := a.listen(ctx, &running, rpc.At(rpc.Stats, a.process), rpc.At(rpc.List, a.process))
	if err != nil {
		return err
	}
	defer stopOwn()
	var stopShared func()
	if !a.awaitsErasures() {
		stopShared, err = a.listen(ctx, &running, rpc.Stats, rpc.List)
		if err != nil {
			return err
		}
	}
	a.unready.Store(nil)
	statsstores.Publish(a.config.Mesh.Local.Conn, a.ownReport())
	for retry.Tick(ctx, statsstores.ReportEvery) {
		// A process of an earlier release is not on the board, but can answer where this one would refuse.
		standAside := a.awaitsErasures() || a.board.Look().Outrank(a.process)
		switch {
		case standAside && stopShared != nil:
			stopShared()
			stopShared = nil
		case !standAside && stopShared == nil:
			stopShared, _ = a.listen(ctx, &running, rpc.Stats, rpc.List) // While NATS is away, the next round tries again.
		}
	}
	return ctx.Err()
}

// listen answers on two subjects until ctx ends or stop is called. stop is nil after an error.
func (a *Analytics) listen(ctx context.Context, running *sync.WaitGroup, statsSubject, listSubject string) (stop func(), err error) {
	conn, logger := a.config.Mesh.Local.Conn, a.config.Logger
	stats, statsErr := rpc.Listen(conn, statsSubject, heldQueries, logger, measured(a.metrics, "stats", whileFit(a, a.stats)))
	lists, listsErr := rpc.Listen(conn, listSubject, heldQueries, logger, measured(a.metrics, "list", whileFit(a, a.list)))
	ctx, cancel := context.WithCancel(ctx)
	for _, server := range []*rpc.Server{stats, lists} {
		if server != nil {
			running.Go(func() { _ = server.Run(ctx) }) // It ends early only if the connection is closed.
		}
	}
	if err := errors.Join(statsErr, listsErr); err != nil {
		cancel()
		return nil, err
	}
	return cancel, nil
}

// answering reports whether a query would be answered now.
func (a *Analytics) answering() bool {
	up, _ := a.health.current()
	return a.unready.Load() == nil && up.Err() == nil && a.clearOfErasures() && !a.lacksLinks.Load()
}

// whileFit fails a query while the store is out of reach, is damaged or may hold erased detail.
func whileFit[Query, Answer any](a *Analytics, handle func(context.Context, Query) (Answer, error),
) func(context.Context, Query) (Answer, error) {
	return func(ctx context.Context, query Query) (answer Answer, err error) {
		err = a.health.during(ctx, func(ctx context.Context) (err error) {
			if a.lacksLinks.Load() {
				return errLacksLinks
			}
			if err := a.awaitClearance(ctx); err != nil {
				return err
			}
			answer, err = handle(ctx, query)
			return err
		})
		return answer, err
	}
}
