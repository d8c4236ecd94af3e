package chstore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// partDetails bounds a part.
const partDetails = 16_384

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
