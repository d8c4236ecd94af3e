package stats

import (
	"context"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	pb "waypost/proto"
)

// coarsened finds how far into a range the buckets narrower than a day have lost their sketches.
// The buckets show it, so it holds whatever the setting is now, and in a store that was seeded with them.
type coarsened struct {
	latestPossible clicks.Minute
	until          clicks.Minute // a midnight in UTC, or 0 if none has
}

func newCoarsened(now time.Time) *coarsened {
	return &coarsened{latestPossible: clicks.MinuteOf(now.Add(-clicks.LeastCoarsenAfter))}
}

// watching passes each tally on to visit.
func (c *coarsened) watching(visit func(clicks.Tally) error) func(clicks.Tally) error {
	return func(tally clicks.Tally) error {
		if tally.Clicks > 0 && len(tally.Visitors) == 0 && tally.Start < c.latestPossible {
			c.until = max(c.until, tally.Start.Floor(clicks.Day)+clicks.Day)
		}
		return visit(tally)
	}
}

// wholeDays moves the coarsened bounds to the nearest midnight in UTC, and the outer two outwards.
func (c *coarsened) wholeDays(exact []clicks.Minute) []clicks.Minute {
	bounds := slices.Clone(exact)
	for i, bound := range bounds {
		switch {
		case bound > c.until:
		case i == 0:
			bounds[i] = bound.Floor(clicks.Day)
		case i == len(bounds)-1:
			bounds[i] = bound.Ceil(clicks.Day)
		default:
			bounds[i] = (bound + clicks.Day/2).Floor(clicks.Day)
		}
	}
	return bounds
}

// recountVisitors replaces the answer's visitors with those of whole days. A point that has no day of its own gets none.
func (r Reporter) recountVisitors(ctx context.Context, c *coarsened, read store.Query, exact *series, answer *pb.Stats) error {
	plan := exact.plan
	plan.Bounds = c.wholeDays(plan.Bounds)
	days := newSeries(plan)
	if _, err := r.Store.Read(ctx, store.Query{Key: read.Key, Among: read.Among, Tallies: clicks.Cover(plan.Bounds...)}, days.add); err != nil {
		return err
	}
	byDay := new(pb.Stats)
	if err := days.exact(ctx, byDay); err != nil {
		return err
	}
	answer.UniqueVisitors = new(min(byDay.GetUniqueVisitors(), answer.GetClicks()))
	for i, point := range answer.GetSeries() {
		switch {
		case exact.plan.Bounds[i] >= c.until || point.GetClicks() == 0:
		case plan.Interval == "hour" || byDay.GetSeries()[i].GetClicks() == 0:
			point.UniqueVisitors = nil
		default:
			point.UniqueVisitors = new(min(byDay.GetSeries()[i].GetUniqueVisitors(), point.GetClicks()))
		}
	}
	return nil
}
