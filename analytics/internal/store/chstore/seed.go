package chstore

import (
	"context"
	"errors"
	"slices"

	"waypost/analytics/internal/store"
)

// Complete implements store.Seeds.
func (s *Store) Complete(ctx context.Context) error {
	var state string
	err := s.get(ctx, `SELECT value FROM db.facts WHERE name = 'seed' ORDER BY at DESC LIMIT 1`, nil, &state)
	if err == nil && state == "begun" {
		return store.ErrSeeding
	}
	return err
}

// BeginSeed implements store.Seeds. The caller keeps other writers away until EndSeed.
func (s *Store) BeginSeed(ctx context.Context) error {
	err := s.Complete(ctx)
	if errors.Is(err, store.ErrSeeding) {
		for _, table := range []string{
			"marks", "pending", "buckets", "owner_buckets", "owner_rebuilds", "details", "digests", "digest_rows", "conversion_reports", "conversions",
		} {
			if err := s.exec(ctx, `TRUNCATE TABLE db.`+table, nil); err != nil {
				return err
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(all[:], func(kinds map[string]store.Progress) bool { return len(kinds) > 0 }) {
		return store.ErrOccupied
	}
	return s.record(ctx, "seed", "begun")
}

// Seed implements store.Seeds. Each part is a source of its own, so that none replaces another.
func (s *Store) Seed(ctx context.Context, parts []store.Part) error {
	var buckets []bucket
	var runs []detailRun
	for i := range parts {
		part := &parts[i]
		source := firstSeed + s.seeded.Add(1)
		runs = append(runs, detailRun{key: part.Key, start: part.Start, source: source, details: part.Details})
		b := bucket{Part: *part, source: source}
		if b.Clicks > 0 || b.Bots > 0 || b.size() > 0 {
			buckets = append(buckets, b)
		}
	}
	if err := s.insertBuckets(ctx, ofLinks, buckets); err != nil {
		return err
	}
	return s.insertDetails(ctx, 0, runs)
}

// EndSeed implements store.Seeds.
func (s *Store) EndSeed(ctx context.Context, reached map[uint32]store.Progress) error {
	for origin, progress := range reached {
		for _, kind := range []string{counted, rolling, rolled} {
			if err := s.mark(ctx, origin, kind, "", progress); err != nil {
				return err
			}
		}
	}
	return s.record(ctx, "seed", "ended")
}
