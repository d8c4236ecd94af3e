package chstore

import (
	"context"
	"maps"
	"slices"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// ownersSeries reads a selection from the owners' buckets.
type ownersSeries struct {
	series
	linkRows []bucket // the pending rows as they were, by link
}

// ownersSeries gives nil if the owners' buckets cannot answer the query in full.
func (r *reading) ownersSeries(ctx context.Context, all *marks) (*ownersSeries, error) {
	if !r.query.ByOwner() || !all.ownersWhole() || r.handovers.unmended {
		return nil, nil
	}
	p := r.params(params{"variants": store.VariantDomain})
	rows, err := r.pendingOf(ctx, `domain != {variants:String} AND (owner = '' OR `+r.selected()+`)`, p, all, r.query)
	if err != nil {
		return nil, err
	}
	owners := &ownersSeries{series{Store: r.Store, level: ofOwners, chosen: r.selected(), params: p}, rows}
	for i := range rows {
		if rows[i].owner == "" {
			return nil, nil // An earlier release has counted it.
		}
		owners.pending = append(owners.pending, rows[i].ofOwner())
	}
	return owners, nil
}

// creditTop finds the links that can be the most clicked, and credits their exact clicks.
func (s *ownersSeries) creditTop(ctx context.Context, query *store.Query, summary *store.Summary) error {
	spans := query.Range()
	candidates := store.Candidates{}
	areExact := true
	err := s.eachBucket(ctx, spans, blobs{leaders: true}, func(b *bucket) error {
		areExact = areExact && b.NamesAllLinks() && !candidates.Full()
		return candidates.Add(&b.Part)
	})
	if err != nil {
		return err
	}
	if areExact {
		for _, key := range candidates.Best() {
			summary.Credit(key, float64(candidates[key]))
		}
		return nil
	}
	domains, codes := map[string]bool{}, map[string]bool{}
	best := map[link.Key]bool{}
	for _, key := range candidates.Best() {
		domains[key.Domain] = true
		codes[key.Code] = true
		best[key] = true
	}
	// Two lists are far quicker for the server than one of pairs, but can let in a namesake from another domain.
	links := series{
		Store: s.Store, level: ofLinks, chosen: `domain IN {domains:Array(String)} AND code IN {codes:Array(String)}`,
		params:  params{"domains": slices.Collect(maps.Keys(domains)), "codes": slices.Collect(maps.Keys(codes))},
		pending: slices.DeleteFunc(s.linkRows, func(row bucket) bool { return !best[row.Key] }),
	}
	return links.eachBucket(ctx, spans, blobs{}, func(b *bucket) error {
		if best[b.Key] {
			summary.Credit(b.Key, float64(b.Clicks))
		}
		return nil
	})
}
