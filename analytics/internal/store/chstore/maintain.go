package chstore

import (
	"context"
	"fmt"

	"waypost/analytics/internal/clicks"
)

// Maintain implements store.Clicks.
func (s *Store) Maintain(ctx context.Context, horizon clicks.Horizon) error {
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
	if s.expired.Load() == detailFrom {
		return nil
	}
	for _, of := range []*level{ofLinks, ofOwners} {
		if err := s.expireShares(ctx, of, detailFrom); err != nil {
			return err
		}
	}
	if _, _, err := s.dropStaleDigests(ctx, inAllRows); err != nil {
		return err
	}
	s.expired.Store(detailFrom)
	return nil
}

// expireShares rewrites parts, since shares are in the same rows as counts that must stay. So it is done only once a day.
func (s *Store) expireShares(ctx context.Context, of *level, before int64) error {
	const old = `width > 0 AND start < {from:Int64} AND start + width <= {from:Int64} AND shares != ''`
	var found uint8
	p := params{"from": before}
	err := s.scan(ctx, `SELECT 1 FROM db.`+of.table+` WHERE `+old+` LIMIT 1`, p, []any{&found}, func() error { return nil })
	if err != nil || found == 0 {
		return err
	}
	return s.exec(ctx, `ALTER TABLE db.`+of.table+` UPDATE shares = '' WHERE `+old, p)
}
