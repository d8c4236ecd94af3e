package chstore

import (
	"context"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// ownersSeries reads a selection from the owners' buckets.
type ownersSeries struct {
	series
	linkRows []bucket // the pending rows as they were, by link
	// later is the time from the query's end to midnight, which creditTop searches for clicks. The pending rows cover it too.
	later []clicks.Span
}

// ownersSeries gives nil if the owners' buckets cannot answer the query in full.
func (r *reading) ownersSeries(ctx context.Context, all *marks) (*ownersSeries, error) {
	if !r.query.ByOwner() || !all.ownersWhole() || r.handovers.unmended {
		return nil, nil
	}
	p := r.params(params{"variants": store.VariantDomain})
	later := restOfToday(r.query.Tallies)
	untilMidnight := store.Query{Tallies: slices.Concat(r.query.Tallies, later), Detail: r.query.Detail}
	rows, err := r.pendingOf(ctx, `domain != {variants:String} AND (owner = '' OR `+r.selected()+`)`, p, all, &untilMidnight)
	if err != nil {
		return nil, err
	}
	owners := &ownersSeries{series{Store: r.Store, level: ofOwners, chosen: r.selected(), params: p}, rows, later}
	for i := range rows {
		if rows[i].owner == "" {
			return nil, nil // An earlier release has counted it.
		}
		owners.pending = append(owners.pending, rows[i].ofOwner())
	}
	return owners, nil
}
