package chstore

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/store"
)

// bucket is a row of the table buckets, which holds its source's clicks up to its step, or a row
// of pending, which holds only that step's. Neither has detail, which is in a table of its own.
type bucket struct {
	store.Part
	source uint64
}

const (
	bucketColumns  = `domain, code, width, start, source, step, clicks, bots, visitors, shares`
	pendingColumns = `domain, code, toInt64(1), start, source, step, clicks, bots, visitors, shares`
)

func (b *bucket) columns() []any {
	return []any{
		&b.Key.Domain, &b.Key.Code, (*int64)(&b.Width), (*int64)(&b.Start), &b.source, &b.Step, &b.Clicks, &b.Bots,
		&b.Visitors, &b.Shares,
	}
}

func (b *bucket) size() int { return len(b.Visitors) + len(b.Shares) }

func (s *Store) insertBuckets(ctx context.Context, buckets []bucket) error {
	if len(buckets) == 0 {
		return nil
	}
	return s.insert(ctx, `buckets (`+bucketColumns+`)`, "", func(batch driver.Batch) error {
		for i := range buckets {
			b := &buckets[i]
			err := batch.Append(b.Key.Domain, b.Key.Code, int64(b.Width), int64(b.Start), b.source, b.Step, b.Clicks, b.Bots,
				b.Visitors, b.Shares)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
