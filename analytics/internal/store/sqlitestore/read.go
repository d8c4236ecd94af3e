package sqlitestore

import (
	"context"
	"database/sql"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/internal/domain/access"
)

// Read implements store.Clicks. One snapshot keeps it from seeing a row both
// pending and rolled up.
func (s *Store) Read(ctx context.Context, query store.Query, visit func(clicks.Tally) error) (*store.Summary, error) {
	summary := new(store.Summary)
	if !query.Filter.Empty() {
		summary.Matches = map[clicks.Minute]clicks.Weight{}
	}
	return summary, s.view(ctx, func(t *txn) error {
		r := &reading{txn: t, query: &query, summary: summary, visit: visit}
		r.sieve = blob.Sieve{Filter: query.Filter, AddShare: summary.AddShare}
		if err := r.read(); err != nil {
			return err
		}
		r.sieve.Flush()
		if query.Filter.Empty() {
			summary.All = summary.Shares.Total()
		}
		return nil
	})
}

type reading struct {
	*txn
	query   *store.Query
	summary *store.Summary
	visit   func(clicks.Tally) error
	sieve   blob.Sieve
}

func (r *reading) read() error {
	if r.query.Among == nil {
		id, err := r.linkID(r.query.Key)
		if err != nil || id == 0 {
			return err
		}
		_, err = r.byLink([]int64{id})
		return err
	}
	if r.query.ByOwner() {
		whole, err := r.seriesAreWhole(r.query.Among)
		if err != nil {
			return err
		}
		if whole {
			return r.byOwner()
		}
	}
	where, args := conditionsOf(r.query.Among)
	err := r.aggregate(`SELECT coalesce(sum(imported), 0) FROM links INDEXED BY imports WHERE imported > 0`+where, args, &r.summary.Imported)
	if err != nil {
		return err
	}
	return r.selectedLinks(`links INDEXED BY counted`)
}

// conditionsOf gives the conditions on links, each after an AND. Without a term they also fit series.
func conditionsOf(among *store.Selection) (where string, args []any) {
	and := func(condition string, value any) {
		where += " AND " + condition
		args = append(args, value)
	}
	if among.Owner != "" {
		and(`owner = ?`, among.Owner)
	} else {
		// The owner is NULL while a link's clicks are ahead of its first event.
		and(`coalesce(owner, '') NOT GLOB ?`, "*"+access.LoadOwnerSuffix)
		and(`domain != ?`, store.VariantDomain)
	}
	if among.Domain != nil {
		and(`domain = ?`, *among.Domain)
	}
	if among.Term != "" {
		and(`instr((SELECT search FROM states WHERE link = id), ?)`, among.Term)
	}
	return where, args
}

// visitorsName is what to select for a bucket's sketch.
func (r *reading) visitorsName() string {
	if r.query.CountsOnly {
		return `NULL`
	}
	return `visitors`
}

// addShares counts a bucket's stored shares.
func (r *reading) addShares(stored sql.RawBytes) error {
	plain, err := blob.UnpackShares(stored)
	if err != nil {
		return err
	}
	return r.summary.AddShares(plain)
}

// addDetails counts the stored detail of a minute or bucket. Under a filter it gives the weight that matched.
func (r *reading) addDetails(at clicks.Minute, stored sql.RawBytes) (float64, error) {
	all, matched, err := r.sieve.Add(stored)
	if err != nil || r.query.Filter.Empty() {
		return 0, err
	}
	r.summary.All = r.summary.All.Plus(all)
	if matched.Kept > 0 {
		r.summary.Matches[at] = r.summary.Matches[at].Plus(matched)
	}
	return matched.Sum, nil
}
