package chstore

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

type bucketKey struct {
	link         link.Key
	width, start clicks.Minute
}

// bucket is a row of the table buckets, which holds its source's clicks up to
// its step, or a row of pending, which holds only that step's.
type bucket struct {
	bucketKey
	source, step, clicks, bots uint64
	visitors, shares           string
}

const (
	bucketColumns  = `domain, code, width, start, source, step, clicks, bots, visitors, shares`
	pendingColumns = `domain, code, toInt64(1), start, source, step, clicks, bots, visitors, shares`
)

func (b *bucket) columns() []any {
	return []any{
		&b.link.Domain, &b.link.Code, (*int64)(&b.width), (*int64)(&b.start), &b.source, &b.step, &b.clicks, &b.bots,
		&b.visitors, &b.shares,
	}
}

func (b *bucket) size() int { return len(b.visitors) + len(b.shares) }

func (b *bucket) tally() clicks.Tally {
	return clicks.Tally{Start: b.start, Clicks: b.clicks, Bots: b.bots, Visitors: bytesOf(b.visitors)}
}

func (s *Store) insertBuckets(ctx context.Context, buckets []bucket) error {
	if len(buckets) == 0 {
		return nil
	}
	return s.insert(ctx, `buckets (`+bucketColumns+`)`, "", func(batch driver.Batch) error {
		for i := range buckets {
			b := &buckets[i]
			err := batch.Append(b.link.Domain, b.link.Code, int64(b.width), int64(b.start), b.source, b.step, b.clicks, b.bots,
				b.visitors, b.shares)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// sum is decoded buckets added up.
type sum struct {
	step, clicks, bots uint64
	visitors           clicks.Visitors
	shares             clicks.Shares
}

func (s *sum) add(b *bucket) error {
	s.step, s.clicks, s.bots = max(s.step, b.step), s.clicks+b.clicks, s.bots+b.bots
	if err := s.visitors.Add(bytesOf(b.visitors)); err != nil {
		return err
	}
	return blob.DecodeShares(&s.shares, bytesOf(b.shares))
}

func (s *sum) merge(other *sum) {
	s.step, s.clicks, s.bots = max(s.step, other.step), s.clicks+other.clicks, s.bots+other.bots
	s.visitors.Merge(other.visitors)
	s.shares.Merge(&other.shares)
}

func (s *sum) encode(key bucketKey, source uint64) bucket {
	s.shares.Trim(store.KeptValues)
	return bucket{key, source, s.step, s.clicks, s.bots, string(s.visitors.Bytes()), string(blob.EncodeShares(&s.shares))}
}
