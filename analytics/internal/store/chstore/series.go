package chstore

import (
	"context"
	"maps"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// scatteredReads are settings for a statement that reads a little from many files, for which handing
// work to other threads costs more than it saves.
const scatteredReads = `, local_filesystem_read_method = 'pread', max_threads_for_indexes = 1`

// series is the buckets of some links or owners, and their pending rows. It skips repeated and superseded
// rows itself, because for so few rows FINAL would cost more than the rest of the query.
type series struct {
	*Store
	*level
	chosen  string // the condition for its rows
	params  params
	pending []bucket
	// manyLinks means that there can be any number of buckets, most of them small.
	manyLinks bool
}

// slot names a row.
type slot struct {
	key          link.Key
	start        clicks.Minute
	source, step uint64
}

// pendingOf gives the chosen rows within the query's range that the last roll-up has not taken.
// Call it before reading buckets: a row that is dropped meanwhile is in them by then.
func (s *Store) pendingOf(ctx context.Context, chosen string, p params, all *marks, query *store.Query) (rows []bucket, err error) {
	var row bucket
	seen := map[slot]bool{}
	err = s.each(ctx, `SELECT `+pendingColumns+` FROM db.pending PREWHERE `+chosen+` AND `+notRolled,
		p.with(params{"rolled": all.rolledSteps()}), row.columns(), func() error {
			at := slot{row.Key, row.Start, row.source, row.Step}
			if !seen[at] && (clicks.Within(query.Tallies, row.Start) || clicks.Within(query.Detail, row.Start)) {
				seen[at] = true
				rows = append(rows, row)
			}
			if len(rows) > store.MaxBuckets {
				return store.ErrTooMany
			}
			return nil
		})
	return rows, err
}

func (p params) with(more params) params {
	both := maps.Clone(p)
	maps.Copy(both, more)
	return both
}

// eachBucket visits the buckets within spans key by key, and then the pending rows that those do not hold yet.
func (s *series) eachBucket(ctx context.Context, spans []clicks.Span, wanted blobs, visit func(*bucket) error) error {
	if len(spans) == 0 {
		return nil
	}
	var widths, starts []int64
	for _, span := range spans {
		for at := span.From; at < span.To; at += span.Width {
			widths = append(widths, int64(span.Width))
			starts = append(starts, int64(at))
		}
	}
	slotOf := func(row *bucket) slot {
		return slot{key: row.Key, start: bucketStart(spans, row.Start), source: row.source}
	}
	held := map[slot]uint64{} // the step of each bucket that has pending rows
	for i := range s.pending {
		if clicks.Within(spans, s.pending[i].Start) {
			held[slotOf(&s.pending[i])] = 0
		}
	}
	var b bucket
	var last slot
	count := 0
	err := s.each(ctx, `SELECT `+s.columns(wanted)+` FROM db.`+s.table+`
		PREWHERE `+s.chosen+` AND (width, start) IN (SELECT arrayJoin(arrayZip({widths:Array(Int64)}, {starts:Array(Int64)})))
		ORDER BY domain, `+s.name+`, start, source, `+s.newestFirst+s.blocks(wanted)+scatteredReads,
		s.params.with(params{"widths": widths, "starts": starts}), b.columns(), func() error {
			at := slot{key: b.Key, start: b.Start, source: b.source}
			if at == last {
				return nil // It is superseded.
			}
			last = at
			if _, wanted := held[at]; wanted {
				held[at] = b.Step
			}
			count++
			if count > store.MaxBuckets && s.level == ofLinks {
				return store.ErrTooMany
			}
			return visit(&b)
		})
	if err != nil {
		return err
	}
	for i := range s.pending {
		row := &s.pending[i]
		if !clicks.Within(spans, row.Start) || row.Step <= held[slotOf(row)] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// blocks limits how many rows the server sends at once. The driver grows a block's buffer row by row,
// so for a few megabytes of sketches it would spend most of its time on copies and fresh memory.
func (s *series) blocks(wanted blobs) string {
	if wanted.visitors && !s.manyLinks {
		return ` SETTINGS max_block_size = 32`
	}
	return smallBlocks
}

// bucketStart is the start of the bucket that a minute within spans falls in.
func bucketStart(spans []clicks.Span, m clicks.Minute) clicks.Minute {
	return m.Floor(spans[spanOf(spans, m)].Width)
}

// spanOf is the index of the span that a minute within spans falls in.
func spanOf(spans []clicks.Span, m clicks.Minute) int {
	at, _ := slices.BinarySearchFunc(spans, m, func(span clicks.Span, m clicks.Minute) int { return int(span.To - 1 - m) })
	return at
}
