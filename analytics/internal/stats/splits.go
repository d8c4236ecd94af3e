package stats

import (
	"context"
	"fmt"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// period is the minutes from one up to another.
type period struct{ from, to clicks.Minute }

// variantReader reads the variants of one link.
type variantReader struct {
	tallies     store.Clicks
	conversions store.Conversions
	key         link.Key
	// read holds the conversions of the periods that have been read, since splits often change together.
	read map[period][]store.VariantConversions
}

// AddSplits adds the variants' figures to an answer of Report: within its range, and since each split last changed.
func (r Reporter) AddSplits(ctx context.Context, from store.Conversions, query *pb.StatsQuery, answer *pb.Stats, now time.Time) error {
	reader := variantReader{r.Store, from, link.KeyOf(query.GetKey()), map[period][]store.VariantConversions{}}
	minuteHorizon := clicks.HorizonAt(now, r.DetailRetention).Minutes
	shown := period{clicks.MinuteOf(answer.GetFrom().AsTime()), clicks.MinuteOf(answer.GetTo().AsTime())}
	for _, split := range query.GetSplits() {
		judged := period{judgedFrom(split, minuteHorizon), clicks.MinuteOf(now) + 1}
		figures, err := reader.split(ctx, split.GetVariants(), shown, judged)
		if err != nil {
			return fmt.Errorf("read the variants of %s: %w", reader.key, err)
		}
		answer.Splits = append(answer.Splits, figures)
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

func (r variantReader) split(ctx context.Context, names []string, shown, judged period) (*pb.SplitFigures, error) {
	if len(names) == 0 {
		return new(pb.SplitFigures), nil
	}
	shownConversions, err := r.conversionsIn(ctx, shown)
	if err != nil {
		return nil, err
	}
	judgedConversions, err := r.conversionsIn(ctx, judged)
	if err != nil {
		return nil, err
	}
	split := &pb.SplitFigures{TooManyEvents: len(judgedConversions) == store.MaxConversionGroups}
	for _, name := range names {
		variant := &pb.VariantFigures{ConvertedSince: map[string]uint64{}}
		for _, group := range shownConversions {
			if group.Variant == name {
				variant.Conversions += group.Count
			}
		}
		for _, group := range judgedConversions {
			if group.Variant == name && !split.GetTooManyEvents() {
				variant.ConvertedSince[group.Event] = group.Clicks
			}
		}
		variant.Clicks, variant.Visitors, err = r.tally(ctx, name, shown)
		if err != nil {
			return nil, err
		}
		variant.ClicksSince, variant.VisitorsSince, err = r.tally(ctx, name, judged)
		if err != nil {
			return nil, err
		}
		split.Variants = append(split.Variants, variant)
	}
	return split, nil
}

func (r variantReader) conversionsIn(ctx context.Context, p period) ([]store.VariantConversions, error) {
	if groups, known := r.read[p]; known {
		return groups, nil
	}
	groups, err := r.conversions.ConversionsByVariant(ctx, r.key, p.from, p.to)
	r.read[p] = groups
	return groups, err
}

func (r variantReader) tally(ctx context.Context, name string, p period) (count, visitors uint64, err error) {
	if p.from >= p.to {
		return 0, 0, nil
	}
	var sum point
	_, err = r.tallies.Read(ctx, store.Query{Key: store.VariantKey(r.key, name), Tallies: clicks.Cover(p.from, p.to)}, sum.add)
	return sum.clicks, min(sum.visitors.Estimate(), sum.clicks), err
}
