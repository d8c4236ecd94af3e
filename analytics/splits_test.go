package analytics_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/logs/rpc"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

func TestASplitCountsFromItsLastChange(t *testing.T) { onEachStore(t, aSplitCountsFromItsLastChange) }

func aSplitCountsFromItsLastChange(t *testing.T, s *system) {
	now := clicks.MinuteOf(time.Now())
	old, recent := (now - 20*clicks.Day).Floor(clicks.Quarter), now-clicks.Hour
	// The counts are powers of two, so a sum tells which minutes it holds.
	for i, minute := range []clicks.Minute{old, old + clicks.Quarter, recent - 1, recent, recent + 1} {
		visitors := storetest.Sketch(42)
		variants := []*pb.VariantTally{{Name: "a", Clicks: 1 << i, Visitors: visitors}}
		s.publish(&pb.ClickBatch{
			BootId: 1, Counter: uint64(i + 1), Region: uint32(i % 2),
			Tallies: []*pb.Tally{{Key: menu, Minute: int64(minute), Clicks: 1 << i, Visitors: visitors, Variants: variants}},
		})
	}
	// An edge of the last release tallies no variants.
	s.publish(&pb.ClickBatch{BootId: 2, Counter: 1, Tallies: []*pb.Tally{{Key: menu, Minute: int64(now), Clicks: 100}}})

	query, want := &pb.StatsQuery{Key: menu, Window: "1d"}, new(pb.Stats)
	for _, c := range []struct {
		changed clicks.Minute
		reused  bool
		clicks  uint64
	}{{old + 7, false, 31}, {old + 7, true, 30}, {recent, false, 24}, {recent, true, 16}, {now + 5, true, 0}} {
		since := timestamppb.New(c.changed.Time().Add(30 * time.Second))
		query.Splits = append(query.Splits, &pb.SplitQuery{Variants: []string{"a", "b"}, Since: since, NamesReused: c.reused})
		a := &pb.VariantFigures{Clicks: 28, Visitors: 1, ClicksSince: c.clicks, VisitorsSince: min(c.clicks, 1)}
		want.Splits = append(want.Splits, &pb.SplitFigures{Variants: []*pb.VariantFigures{a, {}}})
	}
	testkit.Eventually(t, func() error {
		got := new(pb.Stats)
		s.must(s.call(rpc.Stats, query, got))
		if got.GetClicks() != 128 || !proto.Equal(&pb.Stats{Splits: got.GetSplits()}, want) {
			return fmt.Errorf("%d clicks, and the splits %v", got.GetClicks(), got.GetSplits())
		}
		return nil
	})
}
