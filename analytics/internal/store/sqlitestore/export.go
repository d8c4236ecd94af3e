package sqlitestore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
)

// Export implements store.Seeds, from one snapshot of the file.
func (s *Store) Export(ctx context.Context, minutesFrom clicks.Minute, visit func(store.Part, uint64) error,
) (map[uint32]store.Progress, error) {
	// Roll up first: a pending row can make a second part of its bucket, and the new store may never merge the two.
	if err := s.rollUpLinks(ctx); err != nil {
		return nil, err
	}
	reached := map[uint32]store.Progress{}
	return reached, s.view(ctx, func(t *txn) error {
		var total uint64
		_, err := t.get(`SELECT (SELECT count(*) FROM links WHERE clicks > 0 OR bots > 0) + (SELECT count(*) FROM buckets)
			+ ? * ((SELECT count(*) FROM loose) + (SELECT count(*) FROM pending))`, []any{len(clicks.Tiers)}, &total)
		if err != nil {
			return err
		}
		e := export{t, minutesFrom, func(part store.Part) error { return visit(part, total) }}
		for _, stage := range []func() error{e.totals, e.buckets, e.rows} {
			if err := stage(); err != nil {
				return err
			}
		}
		var origin uint32
		return t.each(`SELECT origin FROM click_progress WHERE step > 0`, nil, []any{&origin}, func() error {
			progress, err := t.progress(origin)
			progress.Reserved = 0
			reached[origin] = progress
			return err
		})
	})
}

type export struct {
	*txn
	minutesFrom clicks.Minute
	visit       func(store.Part) error
}

func (e export) totals() error {
	part := store.Part{Width: store.AllTime}
	return e.each(`SELECT domain, code, clicks, bots FROM links WHERE clicks > 0 OR bots > 0`, nil,
		[]any{&part.Key.Domain, &part.Key.Code, &part.Clicks, &part.Bots}, func() error { return e.visit(part) })
}

func (e export) buckets() error {
	var part store.Part
	var details []byte
	return e.each(`SELECT domain, code, width, start, b.clicks, b.bots, visitors, shares, details
		FROM buckets AS b CROSS JOIN links ON links.id = link ORDER BY link, width, start`, nil,
		[]any{
			&part.Key.Domain, &part.Key.Code, &part.Width, &part.Start, &part.Clicks, &part.Bots, &part.Visitors,
			&part.Shares, &details,
		}, func() (err error) {
			part.Shares, err = blob.UnpackShares(part.Shares)
			if err != nil {
				return err
			}
			part.Details = nil
			if part.Width == store.DetailWidth(part.Start, e.minutesFrom) {
				part.Details, err = blob.Unpack(details)
			}
			if err != nil {
				return err
			}
			return e.visit(part)
		})
}

// rows passes the rows that are in no bucket as the buckets that they would make.
func (e export) rows() error {
	for _, table := range linkRowTables {
		var row minuteRow
		var group []minuteRow
		err := e.each(`SELECT link, domain, code, start, r.clicks, r.bots, visitors, details
			FROM `+table+` AS r CROSS JOIN links ON links.id = link ORDER BY link`, nil,
			[]any{&row.link, &row.key.Domain, &row.key.Code, &row.Start, &row.Clicks, &row.Bots, &row.Visitors, &row.details},
			func() (err error) {
				if len(group) > 0 && (!inOnePeriod(&group[0], &row) || len(group) == rollUpRows) {
					err = e.rolledUp(group)
					group = group[:0]
				}
				group = append(group, row)
				return err
			})
		if err != nil {
			return err
		}
		if err := e.rolledUp(group); err != nil {
			return err
		}
	}
	return nil
}

func (e export) rolledUp(rows []minuteRow) error {
	parts, err := partsOf(rows)
	if err != nil {
		return err
	}
	rollUp := store.NewRollUp(parts, clicks.Tiers[:]...)
	for _, bucket := range rollUp.Buckets {
		if bucket.Width == 1 && bucket.Start < e.minutesFrom {
			continue
		}
		part, err := rollUp.AddTo(new(bucket.Empty()))
		if err != nil {
			return err
		}
		if part.Width != store.DetailWidth(part.Start, e.minutesFrom) {
			part.Details = nil
		}
		if err := e.visit(part); err != nil {
			return err
		}
	}
	return nil
}
