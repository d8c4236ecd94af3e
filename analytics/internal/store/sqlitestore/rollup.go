package sqlitestore

import (
	"cmp"
	"context"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

// A roll-up goes in short transactions, because new clicks wait for the one writer.
const (
	rollUpRows  = 128
	rollUpBytes = 512 << 10
)

// looseBytes bounds a link's loose rows in one period, besides their number.
const looseBytes = 8 << 10

// rollUpLinks moves the rows that are pending now to the loose rows or the buckets. It goes by link,
// so that a bucket is rewritten once for many rows.
func (s *Store) rollUpLinks(ctx context.Context) error {
	var newest, fromLink int64
	if err := s.db.Read.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM pending`).Scan(&newest); err != nil {
		return err
	}
	for more := newest > 0; more; {
		err := s.housekeep(ctx, func(t *txn) error {
			rows, err := t.takePending(fromLink, newest)
			more = len(rows) > 0
			if err != nil || !more {
				return err
			}
			fromLink = rows[len(rows)-1].link
			slices.SortFunc(rows, func(a, b minuteRow) int { return cmp.Or(cmp.Compare(a.link, b.link), cmp.Compare(a.Start, b.Start)) })
			for _, group := range byPeriod(rows) {
				if err := t.settle(group, s.looseRows); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// takePending removes and returns one transaction's worth of pending rows, in the order of their links.
func (t *txn) takePending(fromLink, newest int64) (rows []minuteRow, err error) {
	var row minuteRow
	var id int64
	var taken []int64
	size := 0
	err = t.each(`SELECT p.id, link, domain, code, start, p.clicks, p.bots, visitors, details
		FROM pending AS p INDEXED BY pending_link CROSS JOIN links ON links.id = link
		WHERE link >= ? AND p.id <= ? ORDER BY link, p.id`, []any{fromLink, newest},
		[]any{&id, &row.link, &row.key.Domain, &row.key.Code, &row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.details},
		func() error {
			rows = append(rows, row)
			taken = append(taken, id)
			size += row.size()
			if len(rows) == rollUpRows || size >= rollUpBytes {
				return errEnough
			}
			return nil
		})
	if err != nil {
		return nil, err
	}
	return rows, t.exec(`DELETE FROM pending WHERE id IN (SELECT value FROM json_each(?))`, asJSON(taken))
}

// settle adds rows of one link and period to its loose ones. If that would make too many, all go into the buckets.
// A row takes a sixth of the room of its six buckets, and a few dozen are as quick to read.
func (t *txn) settle(rows []minuteRow, looseRows int) error {
	first, from := rows[0], rows[0].Start.Floor(period)
	within := []any{first.link, int64(from), int64(from + period)}
	var held, heldBytes int
	_, err := t.get(`SELECT count(*), coalesce(sum(length(visitors)), 0) + coalesce(sum(length(details)), 0)
		FROM loose WHERE link = ? AND start >= ? AND start < ?`, within, &held, &heldBytes)
	if err != nil {
		return err
	}
	if fitLoose(rows, looseRows-held, looseBytes-heldBytes) {
		return t.addLoose(rows)
	}
	if held > 0 {
		loose, err := t.rowsOf("loose", first.link, first.key, from, from+period)
		if err != nil {
			return err
		}
		rows = append(loose, rows...)
		if err := t.exec(`DELETE FROM loose WHERE link = ? AND start >= ? AND start < ?`, within...); err != nil {
			return err
		}
	}
	parts, err := partsOf(rows)
	if err != nil {
		return err
	}
	return t.applyRollUp(store.NewRollUp(parts, clicks.Tiers[:]...), linkIDs{first.key: first.link})
}

// fitLoose takes rows in the order of their times.
func fitLoose(rows []minuteRow, minutes, bytes int) bool {
	for i := range rows {
		if i == 0 || rows[i].Start != rows[i-1].Start {
			minutes--
		}
		bytes -= len(rows[i].Visitors) + len(rows[i].details)
	}
	return minutes >= 0 && bytes >= 0
}

// addLoose keeps one row for each of a link's minutes.
func (t *txn) addLoose(rows []minuteRow) error {
	for _, row := range rows {
		held, err := t.rowsOf("loose", row.link, row.key, row.Start, row.Start+1)
		if err != nil {
			return err
		}
		if len(held) > 0 || !blob.IsPacked(row.details) {
			row, err = sumOfRows(append(held, row))
			if err != nil {
				return err
			}
		}
		err = t.exec(`REPLACE INTO loose (link, start, clicks, bots, visitors, details) VALUES (?, ?, ?, ?, ?, ?)`,
			row.link, int64(row.Start), row.Clicks, row.Bots, row.Visitors, blobOrNull(row.details))
		if err != nil {
			return err
		}
	}
	return nil
}

// sumOfRows adds up rows of one link and minute.
func sumOfRows(rows []minuteRow) (minuteRow, error) {
	sum := store.NewSum(store.Bucket{Width: 1, Start: rows[0].Start})
	for _, row := range rows {
		details, err := blob.Unpack(row.details)
		if err != nil {
			return minuteRow{}, err
		}
		if err := sum.Add(&store.Part{Tally: row.Tally, Details: details}); err != nil {
			return minuteRow{}, err
		}
	}
	total := sum.Bounded()
	return minuteRow{link: rows[0].link, key: rows[0].key, Tally: total.Tally, details: blob.Pack(total.Details)}, nil
}

// linkIDs holds the ids of some links.
type linkIDs map[link.Key]int64

func (t *txn) applyRollUp(rollUp *store.RollUp, links linkIDs) error {
	for _, bucket := range rollUp.Buckets {
		if err := t.rewriteBucket(links[bucket.Key], bucket, rollUp.AddTo); err != nil {
			return err
		}
	}
	return nil
}

// rewriteBucket stores what change makes of a bucket, which is empty if it does not exist yet.
func (t *txn) rewriteBucket(linkID int64, bucket store.Bucket, change func(*store.Part) (store.Part, error)) error {
	stored := bucket.Empty()
	var details []byte
	key := []any{linkID, int64(bucket.Width), int64(bucket.Start)}
	_, err := t.get(`SELECT clicks, bots, visitors, shares, details FROM buckets WHERE link = ? AND width = ? AND start = ?`,
		key, &stored.Clicks, &stored.Bots, &stored.Visitors, &stored.Shares, &details)
	if err != nil {
		return err
	}
	stored.Shares, err = blob.UnpackShares(stored.Shares)
	if err != nil {
		return err
	}
	stored.Details, err = blob.Unpack(details)
	if err != nil {
		return err
	}
	next, err := change(&stored)
	if err != nil {
		return err
	}
	details = blob.Pack(next.Details)
	return t.exec(`INSERT INTO buckets (link, width, start, clicks, bots, visitors, shares, details) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET clicks = excluded.clicks, bots = excluded.bots,
		visitors = excluded.visitors, shares = excluded.shares, details = excluded.details`,
		append(key, next.Clicks, next.Bots, next.Visitors, sharesColumn(next.Shares, details), blobOrNull(details))...)
}
