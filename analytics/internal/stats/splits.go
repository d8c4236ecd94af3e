package stats

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// period is the minutes from one up to another.
type period struct{ from, to clicks.Minute }

// variantSums holds the figures of some variants in one period, by name.
type variantSums struct {
	byName map[string]*variantSum
	// tooManyEvents means that the store left some events out.
	tooManyEvents bool
}

type variantSum struct {
	point
	conversions uint64
	converted   map[string]uint64 // Distinct clicks, by event.
}

// AddSplits adds the variants' figures to an answer of Report: within its range, and since each split last changed.
func (r Reporter) AddSplits(ctx context.Context, from store.Conversions, query *pb.StatsQuery, answer *pb.Stats, now time.Time) error {
	shown := period{clicks.MinuteOf(answer.GetFrom().AsTime()), clicks.MinuteOf(answer.GetTo().AsTime())}
	judged := func(split *pb.SplitQuery) period {
		return period{judgedFrom(split, clicks.HorizonAt(now, r.DetailRetention).Minutes), clicks.MinuteOf(now) + 1}
	}
	// Splits often change together, and can then be read together.
	wanted := map[period][]string{}
	for _, split := range query.GetSplits() {
		for _, p := range []period{shown, judged(split)} {
			wanted[p] = append(wanted[p], split.GetVariants()...)
		}
	}
	key := link.KeyOf(query.GetKey())
	sums := map[period]variantSums{}
	for p, names := range wanted {
		read, err := r.readVariants(ctx, from, key, names, p)
		if err != nil {
			return fmt.Errorf("read the variants of %s: %w", key, err)
		}
		sums[p] = read
	}
	for _, split := range query.GetSplits() {
		answer.Splits = append(answer.Splits, splitFigures(split.GetVariants(), sums[shown], sums[judged(split)]))
	}
	return nil
}

// judgedFrom is the first minute of a split's verdict. The bucket in which the split changed is left out
// if it may hold clicks of the split before.
func judgedFrom(split *pb.SplitQuery, minuteHorizon clicks.Minute) clicks.Minute {
	changed := clicks.MinuteOf(split.GetSince().AsTime())
	width := clicks.Minute(1)
	if changed < minuteHorizon {
		width = clicks.Quarter
	}
	if split.GetNamesReused() {
		return changed.Floor(width) + width
	}
	return changed.Floor(width)
}

func (r Reporter) readVariants(ctx context.Context, from store.Conversions, key link.Key, names []string, p period) (variantSums, error) {
	sums := variantSums{byName: map[string]*variantSum{}}
	byCode := map[string]*variantSum{}
	for _, name := range names {
		sum := &variantSum{converted: map[string]uint64{}}
		sums.byName[name] = sum
		byCode[store.VariantKey(key, name).Code] = sum
	}
	if len(names) == 0 || p.from >= p.to {
		return sums, nil
	}
	groups, err := from.ConversionsByVariant(ctx, key, p.from, p.to)
	if err != nil {
		return sums, err
	}
	sums.tooManyEvents = len(groups) == store.MaxConversionGroups
	for _, group := range groups {
		if sum := sums.byName[group.Variant]; sum != nil {
			sum.conversions += group.Count
			sum.converted[group.Event] = group.Clicks
		}
	}
	return sums, r.Store.Tallies(ctx, store.VariantDomain, slices.Collect(maps.Keys(byCode)), clicks.Cover(p.from, p.to),
		func(code string, tally clicks.Tally) error { return byCode[code].add(tally) })
}

func splitFigures(names []string, shown, judged variantSums) *pb.SplitFigures {
	split := &pb.SplitFigures{TooManyEvents: judged.tooManyEvents}
	for _, name := range names {
		inRange, since := shown.byName[name], judged.byName[name]
		variant := &pb.VariantFigures{
			Clicks: inRange.clicks, Visitors: inRange.uniqueVisitors(), Conversions: inRange.conversions,
			ClicksSince: since.clicks, VisitorsSince: since.uniqueVisitors(),
		}
		if !judged.tooManyEvents {
			variant.ConvertedSince = since.converted
		}
		split.Variants = append(split.Variants, variant)
	}
	return split
}
