package chstore

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"waypost/analytics/internal/store"
)

// maxPendingSteps is the backlog at which Append rolls up first, so that a store which cannot
// keep up slows ingestion down and the clicks wait in their log.
const maxPendingSteps = 512

// Append implements store.Clicks.
func (s *Store) Append(ctx context.Context, origin uint32, next store.Progress, rows []store.Row) error {
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	progress := all.progress(origin)
	switch {
	case next.Step != progress.Step+1:
		return store.ErrMoved
	case progress.Reserved != 0 && progress.Reserved != next.Sequence:
		err = s.Abandon(ctx, origin, next.Step) // The log has been replaced.
	case progress.Step-all[origin][rolled].Step > maxPendingSteps:
		s.recomputing.Lock()
		err = s.rollUp(ctx)
		s.recomputing.Unlock()
	}
	if err == nil {
		err = s.insertGroup(ctx, origin, next.Step, rows)
	}
	if err != nil {
		return err
	}
	return s.mark(ctx, origin, counted, "", next)
}

// Abandon implements store.Clicks.
func (s *Store) Abandon(ctx context.Context, origin uint32, step uint64) error {
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	if step != all.progress(origin).Step+1 {
		return store.ErrMoved
	}
	for _, table := range []string{"pending", "details"} {
		err := s.exec(ctx, `ALTER TABLE db.`+table+` DELETE WHERE source = {source:UInt64} AND step = {step:UInt64}`,
			params{"source": origin, "step": step})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) insertGroup(ctx context.Context, origin uint32, step uint64, rows []store.Row) error {
	if len(rows) == 0 {
		return nil
	}
	rows, err := s.withPresentOwners(ctx, rows)
	if err != nil {
		return err
	}
	source := uint64(origin)
	var group errgroup.Group
	group.Go(func() error { return s.appendDetails(ctx, source, step, rows) })
	group.Go(func() error {
		return s.insert(ctx, `pending (domain, code, owner, source, step, start, clicks, bots, visitors, shares)`, "",
			func(batch driver.Batch) error {
				parts, err := byMinute(rows)
				if err != nil {
					return err
				}
				for _, part := range parts {
					err := batch.Append(part.Key.Domain, part.Key.Code, part.owner, source, step, int64(part.Start), part.Clicks, part.Bots,
						part.Visitors, part.Shares)
					if err != nil {
						return err
					}
				}
				return nil
			})
	})
	return group.Wait()
}

// byMinute sums the rows of one link and minute, since the table would keep only one of them.
func byMinute(rows []store.Row) ([]bucket, error) {
	parts := make([]bucket, 0, len(rows))
	places := make(map[store.Bucket]int, len(rows))
	for i := range rows {
		part := rows[i].Part()
		at, seen := places[part.In(1)]
		if !seen {
			places[part.In(1)] = len(parts)
			parts = append(parts, bucket{Part: part, owner: rows[i].Owner})
			continue
		}
		sum, err := parts[at].Plus(&part)
		if err != nil {
			return nil, err
		}
		parts[at].Part = sum
	}
	return parts, nil
}
