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

// rollUpSteps reads pending before the buckets: a row that was dropped by then is in them.
func (s *Store) rollUpSteps(ctx context.Context, source, after, through uint64) error {
	var chunk []bucket
	var row bucket
	size := 0
	err := s.scan(ctx, `SELECT `+pendingColumns+` FROM db.pending FINAL
		WHERE source = {source:UInt64} AND step > {after:UInt64} AND step <= {through:UInt64}
		ORDER BY domain, code, step`+smallBlocks,
		params{"source": source, "after": after, "through": through}, row.columns(), func() error {
			if len(chunk) >= chunkRows || size >= chunkBytes {
				// A bucket takes a step whole or not at all.
				if last := chunk[len(chunk)-1]; last.link != row.link || last.step != row.step {
					if err := s.fold(ctx, source, chunk); err != nil {
						return err
					}
					chunk, size = chunk[:0], 0
				}
			}
			chunk, size = append(chunk, row), size+row.size()
			return nil
		})
	if err != nil || len(chunk) == 0 {
		return err
	}
	return s.fold(ctx, source, chunk)
}

// minute is a link's pending rows of one minute, by rising step.
type minute struct {
	rows  []*bucket
	whole *sum // of all rows, so that each tier need not decode them again
}

// addTo adds the steps after one.
func (m *minute) addTo(total *sum, after uint64, width clicks.Minute) error {
	if width != store.AllTime && len(m.rows) > 1 && m.rows[0].step > after {
		if m.whole == nil {
			m.whole = new(sum)
			for _, row := range m.rows {
				if err := m.whole.add(row); err != nil {
					return err
				}
			}
		}
		total.merge(m.whole)
		return nil
	}
	for _, row := range m.rows {
		if row.step <= after {
			continue
		}
		if width == store.AllTime {
			row = &bucket{step: row.step, clicks: row.clicks, bots: row.bots}
		}
		if err := total.add(row); err != nil {
			return err
		}
	}
	return nil
}

// touched gives the minutes that each bucket must take.
func touched(rows []bucket) map[bucketKey][]*minute {
	buckets := map[bucketKey][]*minute{}
	for i := range rows {
		row := &rows[i]
		if buckets[row.bucketKey] == nil {
			m, totals := new(minute), bucketKey{row.link, store.AllTime, 0}
			buckets[totals] = append(buckets[totals], m)
			for _, width := range clicks.Tiers {
				key := bucketKey{row.link, width, row.start.Floor(width)}
				buckets[key] = append(buckets[key], m)
			}
		}
		m := buckets[row.bucketKey][0]
		m.rows = append(m.rows, row)
	}
	return buckets
}

func (s *Store) fold(ctx context.Context, source uint64, rows []bucket) error {
	waiting := touched(rows)
	var changed []bucket
	size := 0
	update := func(held *bucket) error {
		var total sum
		if err := total.add(held); err != nil {
			return err
		}
		for _, m := range waiting[held.bucketKey] {
			if err := m.addTo(&total, held.step, held.width); err != nil {
				return err
			}
		}
		delete(waiting, held.bucketKey)
		if total.step == held.step {
			return nil
		}
		changed = append(changed, total.encode(held.bucketKey, source))
		if size += changed[len(changed)-1].size(); size < chunkBytes {
			return nil
		}
		full := changed
		changed, size = nil, 0
		return s.insertBuckets(ctx, full)
	}
	if err := s.eachHeld(ctx, source, waiting, update); err != nil {
		return err
	}
	for key := range waiting {
		if err := update(&bucket{bucketKey: key}); err != nil {
			return err
		}
	}
	return s.insertBuckets(ctx, changed)
}

// eachHeld visits those of the wanted buckets that exist.
func (s *Store) eachHeld(ctx context.Context, source uint64, wanted map[bucketKey][]*minute, visit func(*bucket) error) error {
	keys, err := ext.NewTable("wanted",
		ext.Column("domain", "String"), ext.Column("code", "String"), ext.Column("width", "Int64"), ext.Column("start", "Int64"))
	if err != nil {
		return err
	}
	for key := range wanted {
		if err := keys.Append(key.link.Domain, key.link.Code, int64(key.width), int64(key.start)); err != nil {
			return err
		}
	}
	var held bucket
	// The second IN picks the partitions.
	return s.scan(clickhouse.Context(ctx, clickhouse.WithExternalTable(keys)), `SELECT `+bucketColumns+` FROM db.buckets FINAL
		PREWHERE (domain, code, width, start) IN wanted AND (width, start) IN (SELECT width, start FROM wanted)
		AND source = {source:UInt64}`+smallBlocks,
		params{"source": source}, held.columns(), func() error { return visit(&held) })
}
