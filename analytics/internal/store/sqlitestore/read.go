package sqlitestore

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
)

const inSpan = ` FROM buckets WHERE link = ? AND width = ? AND start >= ? AND start < ?`

// Read implements store.Clicks. One snapshot keeps it from seeing a row both
// pending and rolled up.
func (s *Store) Read(ctx context.Context, query store.Query, visit func(clicks.Tally) error) (*store.Summary, error) {
	summary := new(store.Summary)
	err := s.view(ctx, func(t *txn) error {
		id, err := t.linkID(query.Key)
		if err != nil || id == 0 {
			return err
		}
		r := reading{t, id, &query, summary, visit}
		detail := r.combinations
		if query.Filter.Any() {
			detail = r.shares
		}
		for _, span := range query.Tallies {
			if err := r.tallies(span); err != nil {
				return err
			}
		}
		for _, span := range query.Detail {
			if err := detail(span); err != nil {
				return err
			}
		}
		if query.Filter.Any() {
			summary.All = summary.Shares.Total()
		}
		return r.pending()
	})
	return summary, err
}

type reading struct {
	*txn
	link    int64
	query   *store.Query
	summary *store.Summary
	visit   func(clicks.Tally) error
}

func (r reading) args(span clicks.Span) []any {
	return []any{r.link, int64(span.Width), int64(span.From), int64(span.To)}
}

func (r reading) tallies(span clicks.Span) error {
	var tally clicks.Tally
	return r.each(`SELECT start, clicks, bots, visitors`+inSpan, r.args(span),
		[]any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors}, func() error { return r.visit(tally) })
}

func (r reading) shares(span clicks.Span) error {
	var encoded []byte
	return r.each(`SELECT shares`+inSpan, r.args(span), []any{&encoded},
		func() error { return blob.DecodeShares(&r.summary.Shares, encoded) })
}

func (r reading) combinations(span clicks.Span) error {
	span.Width = min(span.Width, widestDetail)
	var start clicks.Minute
	var encoded []byte
	return r.each(`SELECT start, details`+inSpan, r.args(span), []any{&start, &encoded},
		func() error { return r.addDetails(start, encoded) })
}

func (r reading) pending() error {
	var tally clicks.Tally
	var encoded []byte
	return r.each(`SELECT start, clicks, bots, visitors, details FROM pending WHERE link = ?`, []any{r.link},
		[]any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors, &encoded}, func() error {
			if clicks.Within(r.query.Detail, tally.Start) {
				if err := r.addDetails(tally.Start, encoded); err != nil {
					return err
				}
			}
			if clicks.Within(r.query.Tallies, tally.Start) {
				return r.visit(tally)
			}
			return nil
		})
}

func (r reading) addDetails(at clicks.Minute, encoded []byte) error {
	details, err := blob.DecodeDetails(nil, encoded)
	if err == nil {
		r.summary.Add(at, details, &r.query.Filter)
	}
	return err
}
