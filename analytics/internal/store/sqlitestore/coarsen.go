package sqlitestore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// sweepTime is how long one Maintain spends on coarsening, since roll-ups and erasures wait meanwhile.
const sweepTime = 5 * time.Second

// sweep is how far a pass over the buckets has come. An index of the buckets that
// still have a sketch would spare it, but would cost space in stores that never coarsen.
type sweep struct {
	sync.Mutex
	before clicks.Minute
	doneID int64
	ended  bool
}

// coarsen removes the sketches of old buckets that are narrower than a day. It begins a pass whenever the horizon moves.
func (s *Store) coarsen(ctx context.Context, before clicks.Minute) error {
	pass := &s.sweep
	pass.Lock()
	defer pass.Unlock()
	if pass.before != before {
		pass.before, pass.doneID, pass.ended = before, 0, false
	}
	const old = ` SET visitors = NULL WHERE id > ?1 AND id <= ?2 AND width < 1440 AND start < ?3 AND visitors IS NOT NULL`
	for began := time.Now(); before > 0 && !pass.ended && time.Since(began) < sweepTime; {
		through := pass.doneID + expireRows
		var lastID int64
		err := s.housekeep(ctx, func(t *txn) error {
			err := t.exec(`UPDATE buckets`+old+` AND (SELECT domain FROM links WHERE links.id = link) != ?4`,
				pass.doneID, through, int64(before), store.VariantDomain)
			if err != nil {
				return err
			}
			if err := t.exec(`UPDATE owner_buckets`+old, pass.doneID, through, int64(before)); err != nil {
				return err
			}
			_, err = t.get(`SELECT max(coalesce((SELECT max(id) FROM buckets), 0), coalesce((SELECT max(id) FROM owner_buckets), 0))`, nil, &lastID)
			return err
		})
		if err != nil {
			return fmt.Errorf("coarsen old visitors: %w", err)
		}
		pass.doneID = through
		pass.ended = through >= lastID
	}
	return nil
}

// restoreDaySketches gives the first coarsened row of each day that day's sketch, so that
// buckets which are made from the rows still know the day's visitors.
func (t *txn) restoreDaySketches(rows []minuteRow) error {
	lastDay := clicks.Minute(-1)
	for i := range rows {
		row := &rows[i]
		day := row.Start.Floor(clicks.Day)
		if row.Clicks == 0 || len(row.Visitors) > 0 || day == lastDay {
			continue
		}
		lastDay = day
		_, err := t.get(`SELECT visitors FROM buckets WHERE link = ? AND width = ? AND start = ?`,
			[]any{row.link, int64(clicks.Day), int64(day)}, &row.Visitors)
		if err != nil {
			return err
		}
	}
	return nil
}
