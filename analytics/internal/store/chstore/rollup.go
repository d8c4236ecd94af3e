package chstore

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// Bounds on what a roll-up holds of pending rows, and of the buckets that it writes.
const (
	chunkRows  = 16_384
	chunkBytes = 16 << 20
	// smallBlocks bounds what the server sends at once, since rows are large.
	smallBlocks = ` SETTINGS max_block_size = 1024`
)

// rollUp adds the pending rows to the buckets. It happens here because the server
// cannot merge the edges' sketches. A bucket takes only steps after its own, so a
// roll-up can be cut short, repeated or run by two at once.
func (s *Store) rollUp(ctx context.Context) error {
	all, err := s.wholeMarks(ctx)
	if err != nil {
		return err
	}
	for origin := range uint32(len(all)) {
		after, through := all[origin][rolled].Step, all[origin][counted]
		if after >= through.Step {
			continue
		}
		if err := s.mark(ctx, origin, rolling, "", store.Progress{Step: through.Step}); err != nil {
			return err
		}
		if err := s.rollUpSteps(ctx, uint64(origin), after, through.Step); err != nil {
			return err
		}
		if err := s.mark(ctx, origin, rolled, "", through); err != nil {
			return err
		}
	}
	return nil
}

// rollUpSteps reads pending before the buckets, so a pending row that another process has dropped is already in them.
func (s *Store) rollUpSteps(ctx context.Context, source, after, through uint64) error {
	var chunk []store.Part
	var row bucket
	size := 0
	err := s.scan(ctx, `SELECT `+pendingColumns+` FROM db.pending FINAL
		WHERE source = {source:UInt64} AND step > {after:UInt64} AND step <= {through:UInt64}
		ORDER BY domain, code, step`+smallBlocks,
		params{"source": source, "after": after, "through": through}, row.columns(), func() error {
			if len(chunk) >= chunkRows || size >= chunkBytes {
				// A link's step must not be split: a bucket that has taken some of it would skip the rest.
				if last := chunk[len(chunk)-1]; last.Key != row.Key || last.Step != row.Step {
					if err := s.fold(ctx, source, chunk); err != nil {
						return err
					}
					chunk = chunk[:0]
					size = 0
				}
			}
			chunk = append(chunk, row.Part)
			size += row.size()
			return nil
		})
	if err != nil || len(chunk) == 0 {
		return err
	}
	return s.fold(ctx, source, chunk)
}

// allWidths are the tiers, and the bucket of a link's totals.
var allWidths = append([]clicks.Minute{store.AllTime}, clicks.Tiers[:]...)

// fold adds pending rows to the buckets that they fall in.
func (s *Store) fold(ctx context.Context, source uint64, rows []store.Part) error {
	rollUp := store.NewRollUp(rows, allWidths...)
	var changed []bucket
	size := 0
	update := func(stored store.Part) error {
		next, err := rollUp.AddTo(&stored)
		if err != nil || next.Step == stored.Step {
			return err
		}
		changed = append(changed, bucket{next, source})
		size += changed[len(changed)-1].size()
		if size < chunkBytes {
			return nil
		}
		full := changed
		changed, size = nil, 0
		return s.insertBuckets(ctx, full)
	}
	exists := map[store.Bucket]bool{}
	err := s.eachStored(ctx, source, rollUp.Buckets, func(stored store.Part) error {
		exists[stored.In(stored.Width)] = true
		return update(stored)
	})
	if err != nil {
		return err
	}
	for _, key := range rollUp.Buckets {
		if exists[key] {
			continue
		}
		if err := update(key.Empty()); err != nil {
			return err
		}
	}
	return s.insertBuckets(ctx, changed)
}

// eachStored visits those of the wanted buckets that exist.
func (s *Store) eachStored(ctx context.Context, source uint64, wanted []store.Bucket, visit func(store.Part) error) error {
	keys, err := ext.NewTable("wanted",
		ext.Column("domain", "String"), ext.Column("code", "String"), ext.Column("width", "Int64"), ext.Column("start", "Int64"))
	if err != nil {
		return err
	}
	for _, key := range wanted {
		if err := keys.Append(key.Key.Domain, key.Key.Code, int64(key.Width), int64(key.Start)); err != nil {
			return err
		}
	}
	var stored bucket
	// The second IN picks the partitions.
	return s.scan(clickhouse.Context(ctx, clickhouse.WithExternalTable(keys)), `SELECT `+bucketColumns+` FROM db.buckets FINAL
		PREWHERE (domain, code, width, start) IN wanted AND (width, start) IN (SELECT width, start FROM wanted)
		AND source = {source:UInt64}`+smallBlocks,
		params{"source": source}, stored.columns(), func() error { return visit(stored.Part) })
}
