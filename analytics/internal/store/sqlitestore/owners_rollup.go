package sqlitestore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
)

// An owner's buckets are large, so a transaction takes many more rows for them than for a link's.
const (
	ownerBulk    = 4096 * leastBulk
	ownerMinutes = 256
)

// rollUpOwners moves the backlogs that are large now into their owners' buckets. The others wait to grow.
func (s *Store) rollUpOwners(ctx context.Context) error {
	due := map[backlog]int{}
	err := s.view(ctx, func(t *txn) error {
		var b backlog
		var bulk int
		return t.each(`SELECT series, start, bulk FROM backlogs INDEXED BY backlogs_by_bulk WHERE bulk > ?`,
			[]any{s.looseBulk}, []any{&b.series, &b.start, &bulk}, func() error {
				due[b] = bulk
				return nil
			})
	})
	if err != nil {
		return err
	}
	for b, left := range due {
		// Rows can keep coming, so this ends once it has taken as much as there was.
		for emptied := false; left > 0 && !emptied; {
			err := s.housekeep(ctx, func(t *txn) error {
				batch, err := t.takeOwnerRows(b)
				if err != nil {
					return err
				}
				left -= batch.bulk
				emptied = !batch.full()
				return t.addToSeries(b.series, batch.rows, clicks.Tiers[:]...)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ownerBatch is as many rows as are added to a series at once.
type ownerBatch struct {
	rows          []minuteRow
	bulk, minutes int
}

func (b *ownerBatch) add(row minuteRow) {
	if len(b.rows) == 0 || b.rows[len(b.rows)-1].Start != row.Start {
		b.minutes++
	}
	b.rows = append(b.rows, row)
	b.bulk += row.bulk()
}

func (b *ownerBatch) full() bool { return b.bulk >= ownerBulk || b.minutes >= ownerMinutes }

// takeOwnerRows removes a backlog's earliest rows. Those share their buckets.
func (t *txn) takeOwnerRows(b backlog) (batch ownerBatch, err error) {
	var row minuteRow
	var id int64
	var taken []int64
	err = t.each(`SELECT r.id, link, code, start, r.clicks, r.bots, visitors, shares, details
		FROM owner_rows AS r INDEXED BY owner_rows_by_time CROSS JOIN links ON links.id = link
		WHERE r.series = ? AND start >= ? AND start < ? ORDER BY start`, []any{b.series, int64(b.start), int64(b.start + period)},
		[]any{&id, &row.link, &row.key.Code, &row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.shares, &row.details},
		func() error {
			batch.add(row)
			taken = append(taken, id)
			if batch.full() {
				return errEnough
			}
			return nil
		})
	if err != nil {
		return batch, err
	}
	if batch.full() {
		err = t.exec(`UPDATE backlogs SET bulk = bulk - ? WHERE series = ? AND start = ?`, batch.bulk, b.series, int64(b.start))
	} else {
		err = t.exec(`DELETE FROM backlogs WHERE series = ? AND start = ?`, b.series, int64(b.start))
	}
	if err != nil {
		return batch, err
	}
	return batch, t.exec(`DELETE FROM owner_rows WHERE id IN (SELECT value FROM json_each(?))`, asJSON(taken))
}

// addToSeries adds rows to the series' bucket of each width.
func (t *txn) addToSeries(series int64, rows []minuteRow, widths ...clicks.Minute) error {
	byMinute := map[clicks.Minute][]*minuteRow{}
	for i := range rows {
		byMinute[rows[i].Start] = append(byMinute[rows[i].Start], &rows[i])
	}
	var parts []store.Part
	details := map[clicks.Minute]linkedDetail{}
	for minute, rows := range byMinute {
		some, detail, err := ownersMinute(rows)
		if err != nil {
			return err
		}
		parts = append(parts, some...)
		details[minute] = detail
	}
	rollUp := store.NewRollUp(parts, widths...)
	for _, bucket := range rollUp.Buckets {
		stored, detail, err := t.ownerBucket(series, bucket)
		if err != nil {
			return err
		}
		next, err := rollUp.AddTo(&stored)
		if err != nil {
			return err
		}
		if bucket.Width <= store.WidestDetail {
			for offset := range bucket.Width {
				detail.add(details[bucket.Start+offset])
			}
			detail.bound()
		}
		if err := t.putOwnerBucket(series, &next, detail); err != nil {
			return err
		}
	}
	return nil
}

// ownersMinute decodes the rows of one minute. The parts have no key and no detail.
func ownersMinute(rows []*minuteRow) (parts []store.Part, detail linkedDetail, err error) {
	detail = linkedDetail{}
	var shares clicks.Shares
	sieve := blob.Sieve{AddShare: shares.Add}
	for _, row := range rows {
		part := store.Part{Width: 1, Tally: row.Tally}
		part.Key.Code = row.key.Code
		if len(row.shares) > 0 {
			part.Shares, err = blob.UnpackShares(row.shares)
		} else {
			_, _, err = sieve.Add(row.details)
		}
		if err != nil {
			return nil, nil, err
		}
		parts = append(parts, part.OfOwner(""))
		details, err := blob.Unpack(row.details)
		if err != nil {
			return nil, nil, err
		}
		if held := detail[row.link]; held != nil {
			details = append(held, details...)
		}
		detail[row.link] = details
	}
	sieve.Flush()
	detail.bound()
	parts = append(parts, store.Part{Width: 1, Tally: clicks.Tally{Start: rows[0].Start}, Shares: blob.EncodeShares(&shares)})
	return parts, detail, nil
}

// ownerBucket is empty if it does not exist yet.
func (t *txn) ownerBucket(series int64, bucket store.Bucket) (store.Part, linkedDetail, error) {
	stored := bucket.Empty()
	var runs, details []byte
	_, err := t.get(`SELECT clicks, bots, visitors, leaders, shares, runs, details FROM owner_buckets WHERE series = ? AND width = ? AND start = ?`,
		[]any{series, int64(bucket.Width), int64(bucket.Start)},
		&stored.Clicks, &stored.Bots, &stored.Visitors, &stored.Leaders, &stored.Shares, &runs, &details)
	if err != nil {
		return stored, nil, err
	}
	stored.Shares, err = blob.UnpackShares(stored.Shares)
	if err != nil {
		return stored, nil, err
	}
	detail, err := unpackLinked(runs, details)
	return stored, detail, err
}

func (t *txn) putOwnerBucket(series int64, part *store.Part, detail linkedDetail) error {
	runs, details := detail.pack()
	return t.exec(`INSERT INTO owner_buckets (series, width, start, clicks, bots, visitors, leaders, shares, runs, details)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET clicks = excluded.clicks, bots = excluded.bots, visitors = excluded.visitors,
		leaders = excluded.leaders, shares = excluded.shares, runs = excluded.runs, details = excluded.details`,
		series, int64(part.Width), int64(part.Start), part.Clicks, part.Bots, part.Visitors, part.Leaders,
		sharesColumn(part.Shares, details), blobOrNull(runs), blobOrNull(details))
}
