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
			buckets, err := s.open(ctx, scanTimeout, `SELECT `+ofLinks.columns(allBlobs)+` FROM db.buckets FINAL`+smallBlocks, nil)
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
