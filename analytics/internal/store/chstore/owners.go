package chstore

import (
	"context"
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
	if !r.query.ByOwner() || !all.ownersWhole() {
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
	err := s.eachBucket(ctx, spans, blobs{leaders: true}, func(b *bucket) error { return candidates.Add(&b.Part) })
	if err != nil || len(candidates) == 0 {
		return err
	}
	var domains, codes []string
	best := map[link.Key]bool{}
	for _, key := range candidates.Best() {
		domains = append(domains, key.Domain)
		codes = append(codes, key.Code)
		best[key] = true
	}
	links := series{
		Store: s.Store, level: ofLinks, params: params{"domains": domains, "codes": codes},
		chosen:  `(domain, code) IN (SELECT arrayJoin(arrayZip({domains:Array(String)}, {codes:Array(String)})))`,
		pending: slices.DeleteFunc(s.linkRows, func(row bucket) bool { return !best[row.Key] }),
	}
	return links.eachBucket(ctx, spans, blobs{}, func(b *bucket) error {
		summary.Credit(b.Key, float64(b.Clicks))
		return nil
	})
}
