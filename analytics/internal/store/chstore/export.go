package chstore

import (
	"context"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
)

const (
	// A roll-up that is not done after this many checks may have been cut short, and is run again.
	checksPerRollUp = 150
	checkEvery      = 100 * time.Millisecond
	// partDetails bounds a part.
	partDetails = 16_384
)

// Export implements store.Seeds.
func (s *Store) Export(ctx context.Context, minutesFrom clicks.Minute, visit func(store.Part, uint64) error,
) (map[uint32]store.Progress, error) {
	var total uint64
	p := params{"minutes": int64(minutesFrom)}
	err := s.scan(ctx, `SELECT assumeNotNull((SELECT count() FROM db.buckets FINAL)
		+ (SELECT uniq(domain, code, `+exportStart+`) FROM db.details))`, p, []any{&total}, func() error { return nil })
	if err != nil {
		return nil, err
	}
	buckets, at, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var b bucket
	err = buckets.each(b.columns(), func() error {
		b.Step = 0 // It means nothing to another store.
		return visit(b.Part, total)
	})
	if err != nil {
		return nil, err
	}
	reached := map[uint32]store.Progress{}
	for origin := range at {
		if progress := at[origin][rolled]; progress.Step > 0 {
			reached[uint32(origin)] = progress
		}
	}
	return reached, s.exportDetails(ctx, minutesFrom, at.steps(rolled), func(part store.Part) error { return visit(part, total) })
}

// snapshot opens the buckets between two roll-ups, when they hold exactly the rolled steps.
func (s *Store) snapshot(ctx context.Context) (*cursor, *marks, error) {
	for check := 0; ; check++ {
		if check%checksPerRollUp == 0 {
			if err := s.rollUp(ctx); err != nil {
				return nil, nil, err
			}
		}
		before, err := s.wholeMarks(ctx)
		if err != nil {
			return nil, nil, err
		}
		if slices.Equal(before.steps(rolling), before.steps(rolled)) {
			buckets, err := s.open(ctx, scanTimeout, `SELECT `+bucketColumns+` FROM db.buckets FINAL`+smallBlocks, nil)
			if err != nil {
				return nil, nil, err
			}
			after, err := s.marks(ctx)
			if err == nil && slices.Equal(after.steps(rolling), before.steps(rolled)) {
				return buckets, before, nil
			}
			buckets.close()
			if err != nil {
				return nil, nil, err
			}
		}
		if !retry.Pause(ctx, checkEvery) {
			return nil, nil, ctx.Err()
		}
	}
}

const exportStart = `if(start < {minutes:Int64}, start - start % 15, start)`

// exportDetails reads a day at a time, which bounds the parts that the server holds open.
func (s *Store) exportDetails(ctx context.Context, minutesFrom clicks.Minute, steps []uint64, visit func(store.Part) error) error {
	var days []string
	var day string
	err := s.scan(ctx, `SELECT DISTINCT _partition_id FROM db.details`, nil, []any{&day}, func() error {
		days = append(days, day)
		return nil
	})
	if err != nil {
		return err
	}
	var part, next store.Part
	var d clicks.Detail
	columns := append([]any{&next.Key.Domain, &next.Key.Code, (*int64)(&next.Start), &d.Weight.Kept, &d.Weight.Sum, &d.Weight.Variance},
		valueColumns(&d)...)
	flush := func() error {
		if len(part.Details) == 0 {
			return nil
		}
		part.Width = store.DetailWidth(part.Start, minutesFrom)
		part.Details = clicks.Fold(part.Details)
		return visit(part)
	}
	for _, day := range days {
		err := s.scan(ctx, `SELECT domain, code, `+exportStart+`, kept, weight, variance, `+dimensionColumns+` FROM db.details FINAL
			WHERE _partition_id = {day:String} AND step <= {steps:Array(UInt64)}[source + 1] ORDER BY domain, code, start`,
			params{"day": day, "steps": steps, "minutes": int64(minutesFrom)}, columns, func() error {
				if next.Key != part.Key || next.Start != part.Start || len(part.Details) == partDetails {
					if err := flush(); err != nil {
						return err
					}
					part = next
				}
				part.Details = append(part.Details, d)
				return nil
			})
		if err != nil {
			return err
		}
	}
	return flush()
}
