package chstore

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// bucket is a row of a level's table, which holds its source's clicks up to its step, or a row
// of pending, which holds only that step's. Neither has detail, which is in a table of its own.
type bucket struct {
	store.Part
	source uint64
	// owner is "" for a variant, and in rows that were seeded or that an earlier release wrote.
	owner string
	// revision is the time at which an owner's bucket was computed from its links', or 0 if a roll-up wrote it.
	revision int64
}

// level is a table of buckets.
type level struct {
	table string
	// name is the column that goes with domain to make a part's key.
	name string
	// leaders is the SQL for a part's leaders.
	leaders string
	// newestFirst orders the versions of one bucket.
	newestFirst string
	widths      []clicks.Minute
}

var (
	ofLinks = &level{
		table: "buckets", name: "code", leaders: `''`, newestFirst: `step DESC`,
		widths: append([]clicks.Minute{store.AllTime}, clicks.Tiers[:]...),
	}
	ofOwners = &level{
		table: "owner_buckets", name: "owner", leaders: "leaders", newestFirst: `step DESC, revision DESC`,
		widths: clicks.Tiers[:],
	}
)

// blobs says which of a bucket's large columns to read.
type blobs struct{ visitors, shares, leaders bool }

var allBlobs = blobs{true, true, true}

// columns is the SQL for bucket.columns.
func (l *level) columns(wanted blobs) string {
	columnIf := func(wanted bool, column string) string {
		if wanted {
			return ", " + column
		}
		return ", ''"
	}
	return `domain, ` + l.name + `, owner, width, start, source, step, clicks, bots` +
		columnIf(wanted.visitors, "visitors") + columnIf(wanted.shares, "shares") + columnIf(wanted.leaders, l.leaders)
}

const pendingColumns = `domain, code, owner, toInt64(1), start, source, step, clicks, bots, visitors, shares, ''`

func (b *bucket) columns() []any {
	return []any{
		&b.Key.Domain, &b.Key.Code, &b.owner, (*int64)(&b.Width), (*int64)(&b.Start), &b.source, &b.Step, &b.Clicks, &b.Bots,
		&b.Visitors, &b.Shares, &b.Leaders,
	}
}

func (b *bucket) size() int { return len(b.Visitors) + len(b.Shares) + len(b.Leaders) }

// ofOwner gives a link's row as a part of its owner's bucket.
func (b *bucket) ofOwner() bucket {
	return bucket{Part: b.OfOwner(b.owner), source: b.source, owner: b.owner}
}

func (s *Store) insertBuckets(ctx context.Context, into *level, buckets []bucket) error {
	if len(buckets) == 0 {
		return nil
	}
	columns := `domain, owner, width, start, source, step, clicks, bots, visitors, shares, code`
	if into == ofOwners {
		columns = `domain, owner, width, start, source, step, clicks, bots, visitors, shares, leaders, revision`
	}
	return s.insert(ctx, into.table+` (`+columns+`)`, "", func(batch driver.Batch) error {
		for i := range buckets {
			b := &buckets[i]
			values := []any{b.Key.Domain, b.owner, int64(b.Width), int64(b.Start), b.source, b.Step, b.Clicks, b.Bots, b.Visitors, b.Shares}
			if into == ofOwners {
				values = append(values, b.Leaders, b.revision)
			} else {
				values = append(values, b.Key.Code)
			}
			if err := batch.Append(values...); err != nil {
				return err
			}
		}
		return nil
	})
}

// bucketWriter inserts any number of buckets, in batches of a bounded size.
type bucketWriter struct {
	store *Store
	into  *level
	held  []bucket
	size  int
}

func (w *bucketWriter) add(ctx context.Context, b bucket) error {
	w.held = append(w.held, b)
	w.size += b.size()
	if w.size < chunkBytes && len(w.held) < chunkBuckets {
		return nil
	}
	return w.flush(ctx)
}

func (w *bucketWriter) flush(ctx context.Context) error {
	full := w.held
	w.held, w.size = nil, 0
	return w.store.insertBuckets(ctx, w.into, full)
}
