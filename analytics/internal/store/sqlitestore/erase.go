package sqlitestore

import (
	"context"
	"slices"

	"waypost/internal/domain/link"
)

// An erasure takes the write connection for short turns, so that other owners' changes get in between.
const (
	erasedPerTurn      = 1000
	mergedPagesPerTurn = 200
)

// Erase implements store.Store. A tombstone has replaced its link's event already.
func (s *Store) Erase(ctx context.Context, domain string, codes []string) error {
	var hasConversions bool
	if err := s.db.Read.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM conversions)`).Scan(&hasConversions); err != nil {
		return err
	}
	// A former owner's buckets can still hold these links' values.
	if err := s.emptyStaleSeries(ctx); err != nil {
		return err
	}
	for chunk := range slices.Chunk(codes, erasedPerTurn) {
		if err := s.housekeep(ctx, func(t *txn) error { return t.eraseDetail(domain, chunk) }); err != nil {
			return err
		}
	}
	if err := s.cleanTainted(ctx); err != nil {
		return err
	}
	if err := s.mergeSearchIndex(ctx); err != nil {
		return err
	}
	if hasConversions { // They are the only erased content that is in an index.
		return s.db.ScrubWithIndexes(ctx)
	}
	return s.db.Scrub(ctx)
}

func (t *txn) eraseDetail(domain string, codes []string) error {
	for _, code := range codes {
		id, err := t.linkID(link.Key{Domain: domain, Code: code})
		if err != nil {
			return err
		}
		if err := t.eraseFromOwners(id); err != nil {
			return err
		}
		if err := t.exec(`DELETE FROM conversions WHERE domain = ? AND code = ?`, domain, code); err != nil {
			return err
		}
		for _, statement := range []string{
			`UPDATE buckets SET shares = NULL, details = NULL WHERE link = ?`,
			`UPDATE loose SET details = NULL WHERE link = ?`,
			`UPDATE pending SET details = NULL WHERE link = ?`,
		} {
			if err := t.exec(statement, id); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeSearchIndex is FTS5's 'optimize' in turns. The index keeps replaced text on disk until its
// segments are merged. A negative count starts a merge of them all, and a positive one continues it.
func (s *Store) mergeSearchIndex(ctx context.Context) error {
	for pages := -mergedPagesPerTurn; ; pages = mergedPagesPerTurn {
		var before, after int64
		err := s.housekeep(ctx, func(t *txn) error {
			if _, err := t.get(`SELECT total_changes()`, nil, &before); err != nil {
				return err
			}
			if err := t.exec(`INSERT INTO trigrams (trigrams, rank) VALUES ('merge', ?)`, pages); err != nil {
				return err
			}
			_, err := t.get(`SELECT total_changes()`, nil, &after)
			return err
		})
		// The command itself counts as one change.
		if err != nil || after-before < 2 {
			return err
		}
	}
}
