package chstore

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// Bounds on what a roll-up holds of pending rows, and of the buckets that it writes.
const (
	chunkRows    = 16_384
	chunkBuckets = 8 * chunkRows
	chunkBytes   = 16 << 20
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
		if all[origin][summed].Step < after {
			// A seed or an earlier release has filled the links' buckets, and not the owners'.
			if err := s.markStep(ctx, origin, after, gap, summed); err != nil {
				return err
			}
		}
		if after >= through.Step {
			continue
		}
		if err := s.rollUpOrigin(ctx, origin, after, through); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) rollUpOrigin(ctx context.Context, origin uint32, after uint64, through store.Progress) error {
	if err := s.markStep(ctx, origin, through.Step, rolling); err != nil {
		return err
	}
	if _, err := s.rollUpSteps(ctx, ofLinks, uint64(origin), after, through.Step); err != nil {
		return err
	}
	ownerless, err := s.rollUpSteps(ctx, ofOwners, uint64(origin), after, through.Step)
	if err != nil {
		return err
	}
	kinds := []string{summed}
	if ownerless {
		kinds = []string{gap, summed}
	}
	if err := s.markStep(ctx, origin, through.Step, kinds...); err != nil {
		return err
	}
	return s.mark(ctx, origin, rolled, "", through)
}

// rollUpSteps reads pending before the buckets, so a pending row that another process has dropped is already in them.
// It reports whether it left rows out of the owners' buckets because they name no owner.
func (s *Store) rollUpSteps(ctx context.Context, into *level, source, after, through uint64) (ownerless bool, err error) {
	var chunk []store.Part
	owners := map[link.Key]string{}
	size := 0
	add := func(row bucket) error {
		if len(chunk) >= chunkRows || size >= chunkBytes {
			// A key's step must not be split: a bucket that has taken some of it would skip the rest.
			if last := chunk[len(chunk)-1]; last.Key != row.Key || last.Step != row.Step {
				if err := s.fold(ctx, into, source, chunk, owners); err != nil {
					return err
				}
				chunk = chunk[:0]
				clear(owners)
				size = 0
			}
		}
		chunk = append(chunk, row.Part)
		owners[row.Key] = row.owner
		size += row.size()
		return nil
	}
	var row bucket
	err = s.scan(ctx, `SELECT `+pendingColumns+` FROM db.pending FINAL
		WHERE source = {source:UInt64} AND step > {after:UInt64} AND step <= {through:UInt64}
		ORDER BY domain, `+into.name+`, step`+smallBlocks,
		params{"source": source, "after": after, "through": through}, row.columns(), func() error {
			switch {
			case into == ofLinks:
				return add(row)
			case row.owner != "":
				return add(row.ofOwner())
			case row.Key.Domain != store.VariantDomain:
				ownerless = true
			}
			return nil
		})
	if err != nil || len(chunk) == 0 {
		return ownerless, err
	}
	return ownerless, s.fold(ctx, into, source, chunk, owners)
}

// fold adds pending rows to the buckets that they fall in.
func (s *Store) fold(ctx context.Context, into *level, source uint64, rows []store.Part, owners map[link.Key]string) error {
	rollUp := store.NewRollUp(rows, into.widths...)
	// Each old day would be a partition of its own, only to be dropped. An import's visits span years.
	rollUp.Buckets = slices.DeleteFunc(rollUp.Buckets, func(b store.Bucket) bool { return b.Width == 1 && int64(b.Start) < s.minutesFrom.Load() })
	changed := bucketWriter{store: s, into: into}
	update := func(stored store.Part) error {
		next, err := rollUp.AddTo(&stored)
		if err != nil || next.Step == stored.Step {
			return err
		}
		return changed.add(ctx, bucket{Part: next, source: source, owner: owners[next.Key]})
	}
	exists := map[store.Bucket]bool{}
	err := s.eachStored(ctx, into, source, rollUp.Buckets, func(stored store.Part) error {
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
	return changed.flush(ctx)
}

// eachStored visits those of the wanted buckets that exist.
func (s *Store) eachStored(ctx context.Context, from *level, source uint64, wanted []store.Bucket, visit func(store.Part) error) error {
	keys, err := ext.NewTable("wanted",
		ext.Column("domain", "String"), ext.Column("name", "String"), ext.Column("width", "Int64"), ext.Column("start", "Int64"))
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
	return s.scan(clickhouse.Context(ctx, clickhouse.WithExternalTable(keys)), `SELECT `+from.columns(allBlobs)+` FROM db.`+from.table+` FINAL
		PREWHERE (domain, `+from.name+`, width, start) IN wanted AND (width, start) IN (SELECT width, start FROM wanted)
		AND source = {source:UInt64}`+smallBlocks,
		params{"source": source}, stored.columns(), func() error { return visit(stored.Part) })
}
