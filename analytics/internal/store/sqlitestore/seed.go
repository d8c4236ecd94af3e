package sqlitestore

import (
	"context"
	"crypto/rand"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// Complete implements store.Seeds.
func (s *Store) Complete(ctx context.Context) error {
	return s.view(ctx, func(t *txn) error { return t.seededBy("") })
}

// seededBy fails unless the given run is the one that is seeding the store. For "", none may be.
func (t *txn) seededBy(run string) error {
	var current string
	if _, err := t.get(`SELECT run FROM seeding`, nil, &current); err != nil || current == run {
		return err
	}
	if current == "" {
		return store.ErrOccupied
	}
	return store.ErrSeeding
}

// BeginSeed implements store.Seeds. A seed that is still running fails at its next write.
func (s *Store) BeginSeed(ctx context.Context) error {
	s.run = rand.Text()
	return s.update(ctx, func(t *txn) error {
		occupied, err := t.get(`SELECT origin FROM click_progress`, nil, new(int))
		if err != nil {
			return err
		}
		if occupied {
			return store.ErrOccupied
		}
		for _, statement := range []string{
			`DELETE FROM buckets`, `UPDATE links SET clicks = 0, bots = 0 WHERE clicks > 0 OR bots > 0`, `DELETE FROM seeding`,
			`DELETE FROM conversions`, `DELETE FROM backfill`,
		} {
			if err := t.exec(statement); err != nil {
				return err
			}
		}
		return t.exec(`INSERT INTO seeding (run) VALUES (?)`, s.run)
	})
}

// Seed implements store.Seeds.
func (s *Store) Seed(ctx context.Context, parts []store.Part) error {
	return s.update(ctx, func(t *txn) error {
		if err := t.seededBy(s.run); err != nil {
			return err
		}
		// A minute's detail comes only once, and this store keeps it in the quarter too.
		var minuteDetail []store.Part
		links := linkIDs{}
		for i := range parts {
			part := &parts[i]
			id, err := t.seed(part)
			if err != nil {
				return err
			}
			if err := t.planBackfill(id, part.Key); err != nil {
				return err
			}
			if part.Width == 1 && len(part.Details) > 0 {
				links[part.Key] = id
				detail := part.In(1).Empty()
				detail.Details = part.Details
				minuteDetail = append(minuteDetail, detail)
			}
		}
		return t.applyRollUp(store.NewRollUp(minuteDetail, clicks.Quarter), links)
	})
}

// seed adds a part, and gives its link's id.
func (t *txn) seed(part *store.Part) (int64, error) {
	if part.Width == store.AllTime {
		id, _, err := t.addToTotals(part.Key, part.Clicks, part.Bots, 0)
		return id, err
	}
	id, err := t.linkID(part.Key)
	if err == nil && id == 0 {
		id, _, err = t.addToTotals(part.Key, 0, 0, 0)
	}
	if err != nil {
		return 0, err
	}
	return id, t.rewriteBucket(id, part.In(part.Width), func(stored *store.Part) (store.Part, error) { return stored.Plus(part) })
}

// EndSeed implements store.Seeds.
func (s *Store) EndSeed(ctx context.Context, reached map[uint32]store.Progress) error {
	return s.update(ctx, func(t *txn) error {
		if err := t.seededBy(s.run); err != nil {
			return err
		}
		for origin, progress := range reached {
			if err := t.putProgress(origin, progress); err != nil {
				return err
			}
		}
		return t.exec(`DELETE FROM seeding`)
	})
}
