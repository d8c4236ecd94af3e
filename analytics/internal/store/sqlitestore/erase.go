package sqlitestore

import (
	"context"

	"waypost/internal/domain/link"
)

// Erase implements store.Store. A tombstone has replaced its link's event already.
func (s *Store) Erase(ctx context.Context, domain string, codes []string) error {
	err := s.update(ctx, func(t *txn) error {
		for _, code := range codes {
			id, err := t.linkID(link.Key{Domain: domain, Code: code})
			if err == nil {
				err = t.exec(`UPDATE buckets SET shares = NULL, details = NULL WHERE link = ?`, id)
			}
			if err == nil {
				err = t.exec(`UPDATE pending SET details = NULL WHERE link = ?`, id)
			}
			if err != nil {
				return err
			}
		}
		// The search index keeps replaced text on disk until its segments are merged.
		return t.exec(`INSERT INTO trigrams (trigrams) VALUES ('optimize')`)
	})
	if err != nil {
		return err
	}
	return s.db.Scrub(ctx)
}
