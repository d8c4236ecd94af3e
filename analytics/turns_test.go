package analytics_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/budget"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// endlessSelections reads a selection until it is cancelled.
type endlessSelections struct {
	store.Clicks
	running atomic.Int32
}

func (e *endlessSelections) Read(ctx context.Context, query store.Query, visit func(clicks.Tally) error) (*store.Summary, error) {
	if query.Among == nil {
		return e.Clicks.Read(ctx, query, visit)
	}
	e.running.Add(1)
	defer e.running.Add(-1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAbandonedStatsStopAndHoldUpNobody(t *testing.T) {
	const calls = 60
	s, endless := newLogs(t, inFile(t)), new(endlessSelections)
	s.budgets = budget.New(map[string]float64{budget.ReadsAtOnce.Name: 1})
	s.wrap = func(real store.Clicks) store.Clicks {
		endless.Clicks = real
		return endless
	}
	s.start()
	ask := func(ctx context.Context, caller string, query *pb.StatsQuery) error {
		ctx, cancel := context.WithTimeout(ctx, 2*testkit.Patience)
		defer cancel()
		return rpc.Ask(ctx, s.mesh.Local.Conn, rpc.Stats, caller, query, new(pb.Stats))
	}
	expectRunning := func(want int32) {
		t.Helper()
		testkit.Eventually(t, func() error {
			if got := endless.running.Load(); got != want {
				return fmt.Errorf("%d reads are running, want %d", got, want)
			}
			return nil
		})
	}

	// An admin asks about bo's links, which must cost bo nothing.
	abandoned, abandon := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() { _ = ask(abandoned, "admin", &pb.StatsQuery{Among: &pb.LinkSelection{Owner: "bo"}}) })
	}
	testkit.Eventually(t, func() error {
		if slowed := s.budgets.Slowed(); len(slowed) != 1 || slowed[0].Owner != "admin" || slowed[0].Delayed != calls-1 {
			return fmt.Errorf("slowed: %v", slowed)
		}
		return nil
	})
	s.must(ask(t.Context(), "bo", &pb.StatsQuery{Key: menu}))
	expectRunning(1)

	abandon()
	callers.Wait()
	expectRunning(0)
	s.must(ask(t.Context(), "admin", &pb.StatsQuery{Key: menu}))
}
