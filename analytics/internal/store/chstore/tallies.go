package chstore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// Tallies implements store.Clicks.
func (s *Store) Tallies(ctx context.Context, domain string, codes []string, spans []clicks.Span, visit func(string, clicks.Tally) error) error {
	return s.eachBucketOf(ctx, domain, codes, spans, blobs{visitors: true}, func(b *bucket) error { return visit(b.Key.Code, b.Tally) })
}

// eachBucketOf reads some links with as many queries as one link takes.
func (s *Store) eachBucketOf(ctx context.Context, domain string, codes []string, spans []clicks.Span, wanted blobs, visit func(*bucket) error) error {
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	r := &reading{Store: s, query: &store.Query{Key: link.Key{Domain: domain}, Tallies: spans}, codes: codes}
	links, err := r.linksSeries(ctx, all)
	if err != nil {
		return err
	}
	return links.eachBucket(ctx, spans, wanted, visit)
}
