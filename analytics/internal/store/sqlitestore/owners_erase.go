package sqlitestore

import (
	"context"
	"math"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/link"
)

// A link's values cannot be subtracted from bounded shares without leaving some behind. So an erasure marks
// the owner's buckets that the link has clicks in, and computes their shares and detail again:
// a quarter's from the other links, and a wider bucket's from the tier below.

// cleaningTurn ends a transaction, after the bucket in hand.
const cleaningTurn = 50 * time.Millisecond

// eraseFromOwners clears a link's rows in every series that it has clicks in, and marks the buckets there.
func (t *txn) eraseFromOwners(linkID int64) error {
	all, err := t.seriesHolding(linkID)
	if err != nil {
		return err
	}
	const quarters = `WITH quarters (at) AS (
		SELECT start FROM buckets WHERE link = ?1 AND width = 15
		UNION SELECT start - start % 15 FROM loose WHERE link = ?1
		UNION SELECT start - start % 15 FROM pending WHERE link = ?1) `
	for _, series := range all {
		err := t.exec(quarters+`UPDATE owner_rows SET shares = NULL, details = NULL WHERE id IN (
			SELECT id FROM quarters CROSS JOIN owner_rows WHERE series = ?2 AND start >= at AND start < at + 15 AND link = ?1)`, linkID, series)
		if err != nil {
			return err
		}
		// A wide bucket keeps its shares for longer than its quarters do, so each tier is looked at.
		err = t.exec(quarters+`INSERT OR IGNORE INTO tainted (width, series, start)
			SELECT width, series, start FROM quarters CROSS JOIN json_each(?3) AS tier CROSS JOIN owner_buckets
			WHERE series = ?2 AND width = tier.value AND start = at - at % tier.value AND shares IS NOT NULL`,
			linkID, series, asJSON(clicks.Tiers[1:]))
		if err != nil {
			return err
		}
	}
	return nil
}

// cleanTainted goes from the narrowest buckets to the widest.
func (s *Store) cleanTainted(ctx context.Context) error {
	for more := true; more; {
		// Cleaning a quarter reads all pending rows, and no Maintain runs meanwhile.
		if err := s.rollUpLinks(ctx); err != nil {
			return err
		}
		err := s.housekeep(ctx, func(t *txn) (err error) {
			for began := time.Now(); more && err == nil && time.Since(began) < cleaningTurn; {
				more, err = t.cleanNext()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) cleanNext() (found bool, err error) {
	var series int64
	var bucket store.Bucket
	found, err = t.get(`SELECT width, series, start FROM tainted ORDER BY width, series, start LIMIT 1`, nil, &bucket.Width, &series, &bucket.Start)
	if !found {
		return false, err
	}
	if bucket.Width == clicks.Quarter {
		err = t.cleanQuarter(series, bucket.Start)
	} else {
		err = t.cleanFromBelow(series, bucket)
	}
	if err != nil {
		return false, err
	}
	return true, t.exec(`DELETE FROM tainted WHERE width = ? AND series = ? AND start = ?`, int64(bucket.Width), series, int64(bucket.Start))
}

// cleanQuarter gives a quarter and its minutes all the detail that their links have then. That includes the
// detail of the rows that still wait for those buckets, so the rows lose theirs.
func (t *txn) cleanQuarter(series int64, start clicks.Minute) error {
	end := start + clicks.Quarter
	for _, statement := range []string{
		`UPDATE owner_buckets SET shares = NULL, runs = NULL, details = NULL WHERE series = ? AND width IN (1, 15) AND start >= ? AND start < ?`,
		`UPDATE owner_rows SET shares = NULL, details = NULL WHERE series = ? AND start >= ? AND start < ?`,
	} {
		if err := t.exec(statement, series, int64(start), int64(end)); err != nil {
			return err
		}
	}
	links, err := t.linksWithDetail(series, start)
	if err != nil {
		return err
	}
	var batch ownerBatch
	for i, id := range links {
		h, err := t.historyOf(id, link.Key{}, start, end, math.MaxInt)
		if err != nil {
			return err
		}
		for _, row := range slices.Concat(h.tiered, h.others) {
			row.Tally = clicks.Tally{Start: row.Start}
			batch.add(row)
		}
		if batch.bulk < ownerBulk && i < len(links)-1 {
			continue
		}
		if err := t.addToSeries(series, batch.rows, 1, clicks.Quarter); err != nil {
			return err
		}
		batch = ownerBatch{}
	}
	return nil
}

// linksWithDetail lists a series' links that have detail in a quarter. It leaves out those that the backfill
// will add, and those with clicks in two series, whose detail does not say which it belongs to.
func (t *txn) linksWithDetail(series int64, quarter clicks.Minute) (links []int64, err error) {
	var id int64
	err = t.each(`SELECT id FROM (
			SELECT link FROM buckets INDEXED BY buckets_by_time WHERE width = 15 AND start = ?2 AND shares IS NOT NULL
			UNION SELECT link FROM loose INDEXED BY loose_detail WHERE start >= ?2 AND start < ?2 + 15 AND details IS NOT NULL
			UNION SELECT link FROM pending WHERE start >= ?2 AND start < ?2 + 15 AND details IS NOT NULL
		) AS active CROSS JOIN links ON id = active.link WHERE series = ?1
		AND NOT EXISTS (SELECT 1 FROM backfill WHERE link = id AND start <= ?2)
		AND NOT EXISTS (SELECT 1 FROM other_series WHERE link = id)`,
		[]any{series, int64(quarter)}, []any{&id}, func() error {
			links = append(links, id)
			return nil
		})
	return links, err
}

// cleanFromBelow gives a bucket the shares of the next narrower tier.
func (t *txn) cleanFromBelow(series int64, bucket store.Bucket) error {
	stored, _, err := t.ownerBucket(series, bucket)
	if err != nil {
		return err
	}
	stored.Shares = nil
	below := clicks.Tiers[slices.Index(clicks.Tiers[:], bucket.Width)-1]
	var parts []*store.Part
	var shares []byte
	err = t.each(`SELECT shares FROM owner_buckets WHERE series = ? AND width = ? AND start >= ? AND start < ?`,
		[]any{series, int64(below), int64(bucket.Start), int64(bucket.Start + bucket.Width)}, []any{&shares}, func() error {
			plain, err := blob.UnpackShares(shares)
			parts = append(parts, &store.Part{Shares: plain})
			return err
		})
	if err != nil {
		return err
	}
	next, err := stored.Plus(parts...)
	if err != nil {
		return err
	}
	return t.putOwnerBucket(series, &next, nil)
}
