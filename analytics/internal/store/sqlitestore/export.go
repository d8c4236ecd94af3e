package sqlitestore

import (
	"context"
	"math"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
)

// Export implements store.Seeds, from one snapshot of the file.
func (s *Store) Export(ctx context.Context, minutesFrom clicks.Minute, visit func(store.Part, uint64) error,
) (map[uint32]store.Progress, error) {
	// Roll up first: each pending row is exported once for every tier, and the new store may never merge those parts.
	if err := s.rollUp(ctx); err != nil {
		return nil, err
	}
	reached := map[uint32]store.Progress{}
	return reached, s.view(ctx, func(t *txn) error {
		var total uint64
		_, err := t.get(`SELECT (SELECT count(*) FROM links WHERE clicks > 0 OR bots > 0) + (SELECT count(*) FROM buckets)
			+ ? * (SELECT count(*) FROM pending)`, []any{len(clicks.Tiers)}, &total)
		if err != nil {
			return err
		}
		e := export{t, minutesFrom, func(part store.Part) error { return visit(part, total) }}
		for _, stage := range []func() error{e.totals, e.buckets, e.pending} {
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
			part.Details = nil
			if part.Width == store.DetailWidth(part.Start, e.minutesFrom) {
				part.Details, err = blob.DecodeDetails(nil, details)
			}
			if err != nil {
				return err
			}
			return e.visit(part)
		})
}

// pending passes each row that is not rolled up as a part of every tier.
func (e export) pending() error {
	return e.eachPending(0, math.MaxInt64, func(row *pendingRow) error {
		minute := row.Part()
		for _, width := range clicks.Tiers {
			part := minute
			part.Width = width
			part.Start = minute.Start.Floor(width)
			if width != store.DetailWidth(part.Start, e.minutesFrom) {
				part.Details = nil
			}
			if err := e.visit(part); err != nil {
				return err
			}
		}
		return nil
	})
}
