package analytics_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nuid"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// visit is the nth batch of a test: three clicks on menu, in one of three days of the last 40.
func visit(n uint64) *pb.ClickBatch {
	minute := int64(clicks.MinuteOf(time.Now())) - int64(n%40) - int64(n%3)*17*int64(clicks.Day)
	return &pb.ClickBatch{
		BootId: 1, Counter: n/2 + 1, Region: uint32(n % 2),
		Tallies: []*pb.Tally{{Key: menu, Minute: minute, Clicks: 3, BotClicks: 1, Visitors: storetest.Sketch(n % 30)}},
		Details: []*pb.Detail{
			{Key: menu, Minute: minute, Kept: 1, Weight: 1, Dimensions: &pb.Dimensions{Country: "DE"}},
			{Key: menu, Minute: minute, Kept: 2, Weight: 2, Dimensions: &pb.Dimensions{Referrer: fmt.Sprint(n%7, ".example")}},
		},
	}
}

// traffic publishes visits, each twice, and changes to 20 links, until it is stopped.
type traffic struct {
	visits atomic.Uint64
	stop   func()
}

func (s *system) traffic() *traffic {
	flow := new(traffic)
	flow.stop = testkit.Run(s, func(ctx context.Context) (err error) {
		var last uint64
		for n := uint64(0); err == nil && retry.Pause(ctx, 20*time.Millisecond); n++ {
			ctx := context.WithoutCancel(ctx)
			for _, batch := range []*pb.ClickBatch{visit(n), visit(n / 2)} {
				if err := eventlog.PublishClicks(ctx, s.mesh.Origin(batch.GetRegion()), nuid.Next(), s.encode(batch)); err != nil {
					return err
				}
			}
			flow.visits.Add(1)
			event := storetest.Event(fmt.Sprint("k", n%20), int(n%20))
			event.Version = n/20 + 1
			last, err = eventlog.AppendLink(ctx, s.mesh.Origin(0), 1, last, s.encode(event))
		}
		return err
	})
	return flow
}

// more waits for further visits.
func (flow *traffic) more(s *system, visits uint64) {
	goal := flow.visits.Load() + visits
	testkit.Eventually(s, func() error {
		if sent := flow.visits.Load(); sent < goal {
			return fmt.Errorf("%d of %d visits", sent, goal)
		}
		return nil
	})
}

// menuStats covers every visit, and leaves out what follows the clock.
func (s *system) menuStats(filters map[string]string) (*pb.Stats, error) {
	day := time.Now().UTC().Truncate(24 * time.Hour)
	stats := new(pb.Stats)
	err := s.call(rpc.Stats, &pb.StatsQuery{
		Key: menu, From: day.AddDate(0, 0, -45).Format(time.DateOnly), To: day.AddDate(0, 0, 2).Format(time.DateOnly),
		Interval: "day", Filters: filters,
	}, stats)
	stats.AsOf, stats.To = nil, nil
	return stats, err
}

// counts checks that the tallies, the shares and the detail each hold so many visits.
func (s *system) counts(visits uint64) error {
	all, err := s.menuStats(nil)
	if err != nil {
		return err
	}
	german, err := s.menuStats(map[string]string{"country": "DE"})
	if err != nil {
		return err
	}
	if all.GetClicks() != 3*visits || all.GetBotClicks() != visits || german.GetClicks() != visits || all.GetSampled() || german.GetSampled() {
		return fmt.Errorf("%d clicks, %d of bots, %d from DE, sampled %t and %t; want %d visits",
			all.GetClicks(), all.GetBotClicks(), german.GetClicks(), all.GetSampled(), german.GetSampled(), visits)
	}
	return nil
}
