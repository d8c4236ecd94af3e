package sqlitestore

import (
	"context"
	"fmt"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
)

// Housekeeping goes in short transactions, because new clicks wait for the one writer.
const (
	rollUpRows  = 128
	rollUpBytes = 2 << 20
	expireRows  = 500
)

// keptCombinations bounds a bucket, since visitors choose some of the values.
const keptCombinations = 4000

// Maintain implements store.Clicks.
func (s *Store) Maintain(ctx context.Context, horizon clicks.Horizon) error {
	if err := s.rollUp(ctx); err != nil {
		return fmt.Errorf("roll clicks up: %w", err)
	}
	err := s.expire(ctx, horizon.Minutes, `DELETE FROM buckets WHERE id IN
		(SELECT id FROM buckets INDEXED BY expiring_minutes WHERE width = 1 AND start < ? LIMIT ?)`)
	if err != nil {
		return err
	}
	return s.expire(ctx, horizon.Detail, `UPDATE buckets SET shares = NULL, details = NULL WHERE id IN
		(SELECT id FROM buckets INDEXED BY expiring_detail WHERE shares IS NOT NULL AND start + width <= ? LIMIT ?)`)
}

func (s *Store) expire(ctx context.Context, before clicks.Minute, statement string) error {
	for {
		result, err := s.db.Write.ExecContext(ctx, statement, int64(before), expireRows)
		if err != nil {
			return fmt.Errorf("expire clicks: %w", err)
		}
		if changed, err := result.RowsAffected(); err != nil || changed < expireRows {
			return err
		}
	}
}

// rollUp folds the rows that are pending now. It goes by link, so that a
// bucket is rewritten once for many rows.
func (s *Store) rollUp(ctx context.Context) error {
	var newest, fromLink int64
	if err := s.db.Read.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM pending`).Scan(&newest); err != nil {
		return err
	}
	for more := newest > 0; more; {
		err := s.update(ctx, func(t *txn) error {
			rows, err := t.pendingRows(fromLink, newest)
			if more = len(rows) > 0; err != nil || !more {
				return err
			}
			fromLink = rows[len(rows)-1].link
			return t.fold(rows)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type pendingRow struct {
	id, link int64
	clicks.Tally
	details []byte
}

func (t *txn) pendingRows(fromLink, newest int64) (rows []pendingRow, err error) {
	var row pendingRow
	size := 0
	err = t.each(`SELECT id, link, start, clicks, bots, visitors, details FROM pending INDEXED BY pending_link
		WHERE link >= ? AND id <= ? ORDER BY link, id`, []any{fromLink, newest},
		[]any{&row.id, &row.link, &row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.details},
		func() error {
			rows = append(rows, row)
			if size += len(row.Visitors) + len(row.details); len(rows) == rollUpRows || size >= rollUpBytes {
				return errEnough
			}
			return nil
		})
	return rows, err
}

// fold moves rows into a bucket of every tier. Each tier is summed from the one before.
func (t *txn) fold(rows []pendingRow) error {
	parts := make([]*bucket, len(rows))
	for i, row := range rows {
		parts[i] = &bucket{bucketKey: bucketKey{row.link, 1, row.Start}}
		if err := parts[i].addEncoded(row.Tally, nil, row.details); err != nil {
			return err
		}
		if err := t.exec(`DELETE FROM pending WHERE id = ?`, row.id); err != nil {
			return err
		}
		for j := range parts[i].details {
			parts[i].shares.AddDetail(&parts[i].details[j])
		}
	}
	for _, width := range clicks.Tiers {
		parts = widen(parts, width)
		for _, part := range parts {
			if err := t.addToBucket(part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *txn) addToBucket(part *bucket) error {
	var tally clicks.Tally
	var shares, details []byte
	key := []any{part.link, int64(part.width), int64(part.start)}
	_, err := t.get(`SELECT clicks, bots, visitors, shares, details FROM buckets WHERE link = ? AND width = ? AND start = ?`,
		key, &tally.Clicks, &tally.Bots, &tally.Visitors, &shares, &details)
	if err != nil {
		return err
	}
	sum := &bucket{bucketKey: part.bucketKey}
	if err := sum.addEncoded(tally, shares, details); err != nil {
		return err
	}
	sum.add(part)
	sum.shares.Trim(store.KeptValues)
	// Expiry finds detail by its shares, which a seed can lack.
	return t.exec(`INSERT INTO buckets (link, width, start, clicks, bots, visitors, shares, details)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, iif(?8 IS NULL, ?7, coalesce(?7, x'')), ?8)
		ON CONFLICT DO UPDATE SET clicks = excluded.clicks, bots = excluded.bots,
		visitors = excluded.visitors, shares = excluded.shares, details = excluded.details`,
		append(key, sum.clicks, sum.bots, sum.visitors.Bytes(), blobOrNull(blob.EncodeShares(&sum.shares)),
			blobOrNull(blob.EncodeDetails(clicks.Bound(sum.details, keptCombinations))))...)
}

func blobOrNull(encoded []byte) any {
	if len(encoded) == 0 {
		return nil
	}
	return encoded
}
