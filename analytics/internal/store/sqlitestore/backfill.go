package sqlitestore

import (
	"context"
	"maps"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

// Clicks that an earlier release or a seed has stored are in no series. The backfill copies them there,
// link by link and in the order of time, and on its way stores them as compactly as new ones.
// A link waits until the catalogue names its owner.

// backfillTime is how long one Maintain spends on it, since roll-ups and erasures wait meanwhile.
const backfillTime = 10 * time.Second

const nextToBackfill = `SELECT link, start, domain, code, owner, coalesce(series, 0) FROM backfill CROSS JOIN links ON id = link
	WHERE link >= ? AND owner IS NOT NULL ORDER BY link LIMIT 1`

// unfilled is a link whose clicks from start on are in no series.
type unfilled struct {
	link   int64
	start  clicks.Minute
	key    link.Key
	owner  string
	series int64 // The link's first, or 0.
}

func (t *txn) planBackfill(linkID int64, key link.Key) error {
	if key.Domain == store.VariantDomain {
		return nil
	}
	return t.exec(`INSERT OR IGNORE INTO backfill (link) VALUES (?)`, linkID)
}

// nextUnfilled is nil if there is none with this id or a higher one.
func (t *txn) nextUnfilled(fromLink int64) (*unfilled, error) {
	var u unfilled
	found, err := t.get(nextToBackfill, []any{fromLink}, &u.link, &u.start, &u.key.Domain, &u.key.Code, &u.owner, &u.series)
	if !found {
		return nil, err
	}
	return &u, nil
}

func (s *Store) backfill(ctx context.Context) error {
	var next *unfilled
	err := s.view(ctx, func(t *txn) (err error) {
		next, err = t.nextUnfilled(0)
		return err
	})
	for began := time.Now(); err == nil && next != nil && time.Since(began) < backfillTime; {
		err = s.housekeep(ctx, func(t *txn) (err error) {
			next, err = t.backfillSome(next.link, s.limits)
			return err
		})
	}
	return err
}

// backfillSome does one transaction's worth, and gives the link to go on with.
func (t *txn) backfillSome(fromLink int64, limits limits) (*unfilled, error) {
	if err := t.seededBy(""); err != nil {
		return nil, err
	}
	owners := newOwnerWriter(t)
	for done := 0; ; {
		next, err := t.nextUnfilled(fromLink)
		if err != nil {
			return nil, err
		}
		if next == nil || done >= limits.backfillBulk {
			return next, owners.finish()
		}
		bulk, err := t.backfillLink(next, owners, limits)
		if err != nil {
			return nil, err
		}
		done += leastBulk + bulk
		fromLink = next.link
	}
}

// backfillLink copies the next part of a link's history, and gives that part's bulk.
func (t *txn) backfillLink(u *unfilled, owners *ownerWriter, limits limits) (bulk int, err error) {
	series, err := owners.seriesOf(u.key.Domain, u.owner)
	if err != nil {
		return 0, err
	}
	if u.series == 0 {
		err = t.exec(`UPDATE OR FAIL links SET series = ? WHERE id = ?`, series, u.link)
	} else {
		err = t.noteOtherSeries(u.link, u.series, series)
	}
	if err != nil {
		return 0, err
	}
	h, err := t.historyOf(u.link, u.key, u.start, endOfTime, limits.backfillBulk)
	if err != nil {
		return 0, err
	}
	if err := t.restoreDaySketches(h.tiered); err != nil {
		return 0, err
	}
	for _, rows := range byPeriod(h.tiered) {
		from := rows[0].Start.Floor(period)
		isWhole := from >= u.start && from+period <= h.until
		if err := t.compact(rows, isWhole, limits.looseRows); err != nil {
			return 0, err
		}
	}
	for _, row := range slices.Concat(h.tiered, h.others) {
		bulk += row.bulk()
		if err := owners.add(series, &row); err != nil {
			return 0, err
		}
	}
	if h.until == endOfTime {
		return bulk, t.exec(`DELETE FROM backfill WHERE link = ?`, u.link)
	}
	return bulk, t.exec(`UPDATE backfill SET start = ? WHERE link = ?`, int64(h.until), u.link)
}

// compact rewrites the buckets that some rows of one period came from, and the rows too.
// If those are few and are the whole period, they replace its buckets.
func (t *txn) compact(rows []minuteRow, isWhole bool, looseRows int) error {
	needShares := false
	for i := range rows {
		if err := rows[i].compact(); err != nil {
			return err
		}
		needShares = needShares || len(rows[i].shares) > 0
	}
	first, last := rows[0], rows[len(rows)-1]
	if !isWhole || needShares || !fitLoose(rows, looseRows, looseBytes) {
		return t.packBuckets(first.link, first.Start.Floor(clicks.Quarter), last.Start+1)
	}
	from := first.Start.Floor(period)
	err := t.exec(`DELETE FROM buckets WHERE link = ? AND width IN (SELECT value FROM json_each(?)) AND start >= ? AND start < ?`,
		first.link, asJSON(clicks.Tiers[:]), int64(from), int64(from+period))
	if err != nil {
		return err
	}
	return t.addLoose(rows)
}

// compact packs the row's detail, and drops its shares if they follow from that.
func (r *minuteRow) compact() error {
	details, err := blob.Unpack(r.details)
	if err != nil {
		return err
	}
	if !blob.IsPacked(r.details) {
		r.details = blob.Pack(details)
	}
	plain, err := blob.UnpackShares(r.shares)
	if err != nil {
		return err
	}
	var stored, derived clicks.Shares
	if err := blob.DecodeShares(&stored, plain); err != nil {
		return err
	}
	if err := blob.DecodeShares(&derived, blob.SharesOf(details)); err != nil {
		return err
	}
	for id := range dimension.Count {
		// Weights that are summed in another order can differ in their last bits, so this compares the kept clicks.
		if !maps.EqualFunc(stored[id], derived[id], func(a, b clicks.Weight) bool { return a.Kept == b.Kept }) {
			return nil
		}
	}
	r.shares = nil
	return nil
}

// packBuckets packs the plain detail of a link's buckets that start within a time.
func (t *txn) packBuckets(linkID int64, from, to clicks.Minute) error {
	packed := map[int64][]byte{}
	var id int64
	var stored []byte
	err := t.each(`SELECT id, details FROM buckets WHERE link = ? AND width IN (1, ?) AND start >= ? AND start < ?`,
		[]any{linkID, int64(store.WidestDetail), int64(from), int64(to)}, []any{&id, &stored}, func() error {
			if blob.IsPacked(stored) {
				return nil
			}
			details, err := blob.Unpack(stored)
			packed[id] = blob.Pack(details)
			return err
		})
	if err != nil {
		return err
	}
	for id, details := range packed {
		if err := t.exec(`UPDATE buckets SET details = ? WHERE id = ?`, details, id); err != nil {
			return err
		}
	}
	return nil
}
