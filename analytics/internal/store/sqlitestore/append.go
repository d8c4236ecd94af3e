package sqlitestore

import (
	"context"
	"time"

	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

// maxPending is the backlog at which Append rolls up first, so that a store which cannot
// keep up slows ingestion down and the clicks wait in their log.
const maxPending = 1_000_000

// ClickProgress implements store.Clicks.
func (s *Store) ClickProgress(ctx context.Context, origin uint32) (progress store.Progress, err error) {
	err = s.view(ctx, func(t *txn) error {
		progress, err = t.progress(origin)
		return err
	})
	return progress, err
}

func (t *txn) progress(origin uint32) (progress store.Progress, err error) {
	var asOf int64
	_, err = t.get(`SELECT sequence, checksum, step, reserved, as_of, ledger FROM click_progress WHERE origin = ?`,
		[]any{origin}, &progress.Sequence, &progress.Checksum, &progress.Step, &progress.Reserved, &asOf, &progress.Ledger)
	if asOf > 0 {
		progress.AsOf = time.UnixMilli(asOf)
	}
	return progress, err
}

// Reserve implements store.Clicks.
func (s *Store) Reserve(ctx context.Context, origin uint32, step, through uint64) error {
	return s.update(ctx, func(t *txn) error {
		atStep, reserved, err := t.step(origin)
		if err != nil {
			return err
		}
		if atStep != step || reserved != 0 && reserved != through {
			return store.ErrMoved
		}
		return t.exec(`INSERT INTO click_progress (origin, reserved) VALUES (?, ?)
			ON CONFLICT DO UPDATE SET reserved = excluded.reserved`, origin, through)
	})
}

// Append implements store.Clicks.
func (s *Store) Append(ctx context.Context, origin uint32, next store.Progress, rows []store.Row) error {
	if err := s.limitPending(ctx); err != nil {
		return err
	}
	return s.update(ctx, func(t *txn) error {
		step, _, err := t.step(origin)
		if err != nil {
			return err
		}
		if next.Step != step+1 {
			return store.ErrMoved
		}
		if err := t.appendRows(rows); err != nil {
			return err
		}
		return t.putProgress(origin, next)
	})
}

func (t *txn) putProgress(origin uint32, next store.Progress) error {
	return t.exec(`REPLACE INTO click_progress (origin, sequence, checksum, step, reserved, as_of, ledger)
		VALUES (?, ?, ?, ?, ?, ?, ?)`,
		origin, next.Sequence, next.Checksum, next.Step, next.Reserved, max(next.AsOf.UnixMilli(), 0), next.Ledger)
}

func (s *Store) limitPending(ctx context.Context) error {
	var backlog int64
	err := s.db.Read.QueryRowContext(ctx,
		`SELECT coalesce((SELECT max(id) FROM pending) - (SELECT min(id) FROM pending), 0)`).Scan(&backlog)
	if err != nil || backlog < maxPending {
		return err
	}
	return s.rollUp(ctx)
}

func (t *txn) step(origin uint32) (step, reserved uint64, err error) {
	if err := t.seededBy(""); err != nil {
		return 0, 0, err
	}
	_, err = t.get(`SELECT step, reserved FROM click_progress WHERE origin = ?`, []any{origin}, &step, &reserved)
	return step, reserved, err
}

func (t *txn) appendRows(rows []store.Row) error {
	backfilling, err := t.get(`SELECT link FROM backfill LIMIT 1`, nil, new(int64))
	if err != nil {
		return err
	}
	owners := newOwnerWriter(t)
	for i := range rows {
		if err := t.appendRow(&rows[i], owners, backfilling); err != nil {
			return err
		}
	}
	return owners.finish()
}

func (t *txn) appendRow(from *store.Row, owners *ownerWriter, backfilling bool) (err error) {
	var series, firstSeries int64
	if from.Key.Domain != store.VariantDomain {
		series, err = owners.seriesOf(from.Key.Domain, from.Owner)
		if err != nil {
			return err
		}
	}
	row := minuteRow{Tally: from.Tally, details: blob.Pack(from.Details)}
	row.link, firstSeries, err = t.addToTotals(from.Key, from.Clicks, from.Bots, series)
	if err != nil {
		return err
	}
	err = t.exec(`INSERT INTO pending (link, start, clicks, bots, visitors, details) VALUES (?, ?, ?, ?, ?, ?)`,
		row.link, int64(row.Start), row.Clicks, row.Bots, row.Visitors, blobOrNull(row.details))
	if err != nil || series == 0 {
		return err
	}
	series, err = t.seriesForClick(row.link, firstSeries, series)
	if err != nil {
		return err
	}
	if backfilling {
		copiedLater, err := t.get(`SELECT 1 FROM backfill WHERE link = ? AND start <= ?`, []any{row.link, int64(row.Start)}, new(int))
		if err != nil || copiedLater {
			return err
		}
	}
	return owners.add(series, &row)
}

// addToTotals also gives the link a series, unless that is 0 or it has one.
func (t *txn) addToTotals(key link.Key, people, bots uint64, series int64) (id, firstSeries int64, err error) {
	// Two plain statements take half the time of an upsert with RETURNING.
	found, err := t.get(`SELECT id, coalesce(series, ?) FROM links WHERE domain = ? AND code = ?`,
		[]any{series, key.Domain, key.Code}, &id, &firstSeries)
	if err != nil {
		return 0, 0, err
	}
	if !found {
		id, err = t.insert(`INSERT OR FAIL INTO links (domain, code, clicks, bots, series) VALUES (?, ?, ?, ?, nullif(?, 0))`,
			key.Domain, key.Code, people, bots, series)
		return id, series, err
	}
	return id, firstSeries, t.exec(`UPDATE OR FAIL links SET clicks = clicks + ?, bots = bots + ?, series = nullif(?, 0) WHERE id = ?`,
		people, bots, firstSeries, id)
}

// linkID is 0 for a link that the store has not heard of.
func (t *txn) linkID(key link.Key) (id int64, err error) {
	_, err = t.get(`SELECT id FROM links WHERE domain = ? AND code = ?`, []any{key.Domain, key.Code}, &id)
	return id, err
}

// Abandon implements store.Clicks. A failed transaction leaves nothing.
func (s *Store) Abandon(context.Context, uint32, uint64) error { return nil }
