package sqlitestore

import (
	"context"
	"encoding/json"

	"waypost/analytics/internal/clicks"
)

// Daily implements store.Clicks.
func (s *Store) Daily(ctx context.Context, domain string, codes []string, days clicks.Span, visit func(string, clicks.Minute, uint64)) error {
	chosen, err := json.Marshal(codes)
	if err != nil {
		return err
	}
	const from = `SELECT code, start, part.clicks FROM json_each(?1) AS chosen CROSS JOIN links ON domain = ?2 AND code = chosen.value CROSS JOIN `
	const within = ` AS part ON link = links.id AND start >= ?3 AND start < ?4`
	var code string
	var tally clicks.Tally
	return s.view(ctx, func(t *txn) error {
		return t.each(from+`buckets`+within+` AND width = ?5 UNION ALL `+from+`loose`+within+` UNION ALL `+from+`pending`+within,
			[]any{string(chosen), domain, int64(days.From), int64(days.To), int64(days.Width)}, []any{&code, &tally.Start, &tally.Clicks}, func() error {
				visit(code, tally.Start, tally.Clicks)
				return nil
			})
	})
}
