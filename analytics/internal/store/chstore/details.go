package chstore

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

// blockDetails is about how many rows of detail are sent at once.
const blockDetails = 4096

var dimensionColumns = strings.Join(dimension.Names(), ", ")

func (s *Store) appendDetails(ctx context.Context, source, step uint64, rows []store.Row) error {
	runs := make([]detailRun, len(rows))
	for i := range rows {
		runs[i] = detailRun{key: rows[i].Key, owner: rows[i].Owner, start: rows[i].Start, source: source, details: rows[i].Details}
	}
	return s.insertDetails(ctx, step, runs)
}

// detailRun is the detail of one link and minute.
type detailRun struct {
	key     link.Key
	owner   string
	start   clicks.Minute
	source  uint64
	details []clicks.Detail
}

// insertDetails sorts the runs, so that the server need not sort the rows. It sends them in small
// blocks, whose buffers the driver reuses and which the server joins into one part.
func (s *Store) insertDetails(ctx context.Context, step uint64, runs []detailRun) error {
	runs = slices.DeleteFunc(runs, func(run detailRun) bool { return len(run.details) == 0 })
	if len(runs) == 0 {
		return nil
	}
	slices.SortStableFunc(runs, func(a, b detailRun) int {
		return cmp.Or(strings.Compare(a.key.Domain, b.key.Domain), strings.Compare(a.key.Code, b.key.Code), cmp.Compare(a.start, b.start))
	})
	return s.insert(ctx, `details (domain, code, owner, start, source, step, n, kept, weight, variance, `+dimensionColumns+`)`, "",
		func(batch driver.Batch) error {
			block := detailBlock{step: step}
			runs := runs // A repeat starts from the first again.
			for {
				taken := 0
				for count := 0; taken < len(runs) && count < blockDetails; taken++ {
					count += len(runs[taken].details)
				}
				if err := block.fill(batch, runs[:taken]); err != nil || taken == len(runs) {
					return err
				}
				if err := batch.Flush(); err != nil {
					return err
				}
				runs = runs[taken:]
			}
		})
}

// detailBlock holds the row counter and the buffers that the blocks of an insert share.
type detailBlock struct {
	step    uint64
	serial  uint32
	texts   []string
	numbers []uint64
	reals   []float64
	starts  []int64
	serials []uint32
}

// fill goes by column, which spares the driver an interface for each value.
func (b *detailBlock) fill(batch driver.Batch, runs []detailRun) (err error) {
	next := 0
	add := func(values any) {
		if err == nil {
			err = batch.Column(next).Append(values) // copies them
		}
		next++
	}
	add(column(&b.texts, runs, func(r *detailRun, _ *clicks.Detail) string { return r.key.Domain }))
	add(column(&b.texts, runs, func(r *detailRun, _ *clicks.Detail) string { return r.key.Code }))
	add(column(&b.texts, runs, func(r *detailRun, _ *clicks.Detail) string { return r.owner }))
	add(column(&b.starts, runs, func(r *detailRun, _ *clicks.Detail) int64 { return int64(r.start) }))
	add(column(&b.numbers, runs, func(r *detailRun, _ *clicks.Detail) uint64 { return r.source }))
	add(column(&b.numbers, runs, func(*detailRun, *clicks.Detail) uint64 { return b.step }))
	add(column(&b.serials, runs, func(*detailRun, *clicks.Detail) uint32 {
		b.serial++
		return b.serial - 1
	}))
	add(column(&b.numbers, runs, func(_ *detailRun, d *clicks.Detail) uint64 { return d.Weight.Kept }))
	add(column(&b.reals, runs, func(_ *detailRun, d *clicks.Detail) float64 { return d.Weight.Sum }))
	add(column(&b.reals, runs, func(_ *detailRun, d *clicks.Detail) float64 { return d.Weight.Variance }))
	for id := range dimension.Count {
		add(column(&b.texts, runs, func(_ *detailRun, d *clicks.Detail) string { return d.Values[id] }))
	}
	return err
}

func column[T any](buffer *[]T, runs []detailRun, pick func(*detailRun, *clicks.Detail) T) []T {
	values := (*buffer)[:0]
	for i := range runs {
		for j := range runs[i].details {
			values = append(values, pick(&runs[i], &runs[i].details[j]))
		}
	}
	*buffer = values
	return values
}

func valueColumns(d *clicks.Detail) (columns []any) {
	for i := range d.Values {
		columns = append(columns, &d.Values[i])
	}
	return columns
}
