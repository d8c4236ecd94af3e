package stats

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/window"
	pb "waypost/proto"
)

// series sums tallies into the points of a plan.
type series struct {
	plan   window.Plan
	points []point
	clicks uint64
}

type point struct {
	clicks, bots uint64
	visitors     clicks.Visitors
}

func newSeries(plan window.Plan) *series {
	return &series{plan: plan, points: make([]point, len(plan.Starts))}
}

// index finds the point of a minute within the plan.
func (s *series) index(m clicks.Minute) int {
	next, _ := slices.BinarySearch(s.plan.Bounds, m+1)
	return next - 1
}

func (s *series) add(tally clicks.Tally) error {
	s.clicks += tally.Clicks
	return s.points[s.index(tally.Start)].add(tally)
}

func (p *point) add(tally clicks.Tally) error {
	p.clicks += tally.Clicks
	p.bots += tally.Bots
	if len(tally.Visitors) == 0 {
		return nil
	}
	p.visitors.Expect(p.clicks)
	return p.visitors.Add(tally.Visitors)
}

func (p *point) uniqueVisitors() uint64 { return min(p.visitors.Estimate(), p.clicks) }

// exact fills in the totals and the series from the tallies.
func (s *series) exact(ctx context.Context, answer *pb.Stats) error {
	var everyone clicks.Visitors
	everyone.Expect(s.clicks)
	for i := range s.points {
		if err := ctx.Err(); err != nil {
			return err
		}
		p := &s.points[i]
		everyone.Merge(p.visitors)
		answer.BotClicks += p.bots
		answer.Series = append(answer.Series, &pb.SeriesPoint{
			Start: s.start(i), Clicks: p.clicks, BotClicks: p.bots, UniqueVisitors: new(p.uniqueVisitors()),
		})
		p.visitors = clicks.Visitors{} // Estimating can grow a sketch, so each is freed in turn.
	}
	answer.Clicks = s.clicks
	answer.UniqueVisitors = new(min(everyone.Estimate(), s.clicks))
	return nil
}

// counts is exact without the visitors.
func (s *series) counts(answer *pb.Stats) {
	answer.Clicks = s.clicks
	for i, p := range s.points {
		answer.BotClicks += p.bots
		answer.Series = append(answer.Series, &pb.SeriesPoint{Start: s.start(i), Clicks: p.clicks, BotClicks: p.bots})
	}
}

// estimated shares the answer's clicks out by the detail that matched a filter.
func (s *series) estimated(answer *pb.Stats, sample Sample, matches map[clicks.Minute]clicks.Weight) {
	weights := make([]clicks.Weight, len(s.points))
	for _, minute := range slices.Sorted(maps.Keys(matches)) {
		i := s.index(minute)
		weights[i] = weights[i].Plus(matches[minute])
	}
	estimates := make([]float64, len(weights))
	for i, weight := range weights {
		estimates[i] = sample.Of(weight)
	}
	for i, count := range Apportion(answer.GetClicks(), estimates) {
		answer.Series = append(answer.Series, &pb.SeriesPoint{Start: s.start(i), Clicks: count})
	}
}

func (s *series) start(i int) *timestamppb.Timestamp { return timestamppb.New(s.plan.Starts[i].Time()) }
