package sqlitestore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// Tallies implements store.Clicks. A query costs no round trip here, so each link is read by itself.
func (s *Store) Tallies(ctx context.Context, domain string, codes []string, spans []clicks.Span, visit func(string, clicks.Tally) error) error {
	for _, code := range codes {
		query := store.Query{Key: link.Key{Domain: domain, Code: code}, Tallies: spans}
		if _, err := s.Read(ctx, query, func(tally clicks.Tally) error { return visit(code, tally) }); err != nil {
			return err
		}
	}
	return nil
}
