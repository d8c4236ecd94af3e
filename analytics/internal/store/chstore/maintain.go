package chstore

import (
	"context"
	"fmt"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// Maintain implements store.Clicks.
func (s *Store) Maintain(ctx context.Context, horizon clicks.Horizon) error {
	s.minutesFrom.Store(int64(horizon.Minutes.Floor(clicks.Day)))
	// Read the marks first, so that the rows rolled up now stay until the next call. A running query may still need them.
	all, err := s.marks(ctx)
	if err == nil {
		err = s.rollUp(ctx)
	}
	if err != nil {
		return fmt.Errorf("roll clicks up: %w", err)
	}
	if err := s.expire(ctx, all, horizon); err != nil {
		return fmt.Errorf("expire clicks: %w", err)
	}
	if err := s.mendHandovers(ctx); err != nil {
		return fmt.Errorf("move clicks to their links' new owners: %w", err)
	}
	if err := s.mendOwners(ctx); err != nil {
		return fmt.Errorf("compute the owners' roll-ups: %w", err)
	}
	return nil
}

// expire goes by whole partitions where it can, which costs nothing.
func (s *Store) expire(ctx context.Context, all *marks, horizon clicks.Horizon) error {
	detailFrom := int64(horizon.Detail.Floor(clicks.Day))
	for _, rule := range []struct {
		table, condition string
		bound            any
	}{
		{"pending", `(_partition_value.2 + 1) * 64 <= {bound:Array(UInt64)}[_partition_value.1 + 1]`, all.steps(rolled)},
		{"buckets", `width = 1 AND start < {bound:Int64}`, int64(horizon.Minutes.Floor(clicks.Day))},
		{"owner_buckets", `width = 1 AND start < {bound:Int64}`, int64(horizon.Minutes.Floor(clicks.Day))},
		{"details", `start < {bound:Int64}`, detailFrom},
	} {
		var id string
		err := s.each(ctx, `SELECT DISTINCT _partition_id FROM db.`+rule.table+` WHERE `+rule.condition,
			params{"bound": rule.bound}, []any{&id}, func() error {
				return s.exec(ctx, `ALTER TABLE db.`+rule.table+` DROP PARTITION ID {id:String}`, params{"id": id})
			})
		if err != nil {
			return err
		}
	}
	// The rest rewrites parts, so it is done only when the horizon has moved on by a day.
	days := clicks.Horizon{Detail: clicks.Minute(detailFrom), FineVisitors: horizon.FineVisitors}
	if s.expired.Load() == days {
		return nil
	}
	if err := s.expireBlobs(ctx, days); err != nil {
		return err
	}
	if _, _, err := s.dropStaleDigests(ctx, inAllRows); err != nil {
		return err
	}
	s.expired.Store(days)
	return nil
}

// expireBlobs empties columns in rows whose counts must stay.
func (s *Store) expireBlobs(ctx context.Context, horizon clicks.Horizon) error {
	p := params{"detail": int64(horizon.Detail), "fine": int64(horizon.FineVisitors), "variants": store.VariantDomain}
	for column, old := range map[string]string{
		"shares":   `width > 0 AND start < {detail:Int64} AND start + width <= {detail:Int64}`,
		"visitors": `width > 0 AND width < 1440 AND start < {fine:Int64} AND domain != {variants:String}`,
	} {
		where := ` WHERE ` + old + ` AND ` + column + ` != ''`
		for _, of := range []*level{ofLinks, ofOwners} {
			var found uint8
			err := s.scan(ctx, `SELECT 1 FROM db.`+of.table+where+` LIMIT 1`, p, []any{&found}, func() error { return nil })
			if err == nil && found == 1 {
				err = s.exec(ctx, `ALTER TABLE db.`+of.table+` UPDATE `+column+` = ''`+where, p)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
