package sqlitestore

import (
	"context"
	"encoding/json"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
)

// Up to fewLinks links, a query for each span is fastest. For more, one query for each width is.
const fewLinks = 16

// When more than one in wideShare of the clicked links is chosen, scanning every link's buckets
// is faster than seeking those of each chosen link.
const wideShare = 3

// linksPerQuery bounds how long a query can search without finding a row, during which it cannot be cancelled.
const linksPerQuery = 2000

// Read implements store.Clicks. One snapshot keeps it from seeing a row both
// pending and rolled up.
func (s *Store) Read(ctx context.Context, query store.Query, visit func(clicks.Tally) error) (*store.Summary, error) {
	summary := new(store.Summary)
	return summary, s.view(ctx, func(t *txn) error {
		r := &reading{txn: t, query: &query, summary: summary, visit: visit}
		if err := r.choose(); err != nil || len(r.links) == 0 {
			return err
		}
		if err := r.rolledUp(); err != nil {
			return err
		}
		if err := r.pending(); err != nil || query.Among == nil {
			return err
		}
		return r.creditTop()
	})
}

type reading struct {
	*txn
	query   *store.Query
	summary *store.Summary
	visit   func(clicks.Tally) error

	links   []int64   // The ids of the chosen links, ascending.
	credits []float64 // For each of links, what Summary.ByLink is to have.
	wide    bool      // Whether to scan every link's rows, and skip those that are not in links.
	link    int       // The current row's place in links.
	rows    int       // How many buckets have been read.
}

// choose finds the links to read, and decides how to read them.
func (r *reading) choose() error {
	where, args := `WHERE domain = ? AND code = ?`, []any{r.query.Key.Domain, r.query.Key.Code}
	if among := r.query.Among; among != nil {
		where, args = "", nil
		and := func(condition string, value any) {
			where += " AND " + condition
			args = append(args, value)
		}
		if among.Owner != "" {
			and(`owner = ?`, among.Owner)
		} else {
			// The owner is NULL while a link's clicks are ahead of its first event.
			and(`coalesce(owner, '') NOT GLOB ?`, "*"+access.LoadOwnerSuffix)
			and(`domain != ?`, store.VariantDomain)
		}
		if among.Domain != nil {
			and(`domain = ?`, *among.Domain)
		}
		if among.Term != "" {
			and(`instr((SELECT search FROM states WHERE link = id), ?)`, among.Term)
		}
		if err := r.aggregate(`SELECT coalesce(sum(imported), 0) FROM links INDEXED BY imports WHERE imported > 0`+where, args, &r.summary.Imported); err != nil {
			return err
		}
		where = `INDEXED BY counted WHERE clicks + bots > 0` + where
	}
	var ids []byte
	if err := r.aggregate(`SELECT json_group_array(id) FROM (SELECT id FROM links `+where+` LIMIT ?)`, append(args, store.MaxSelected+1), &ids); err != nil {
		return err
	}
	if err := json.Unmarshal(ids, &r.links); err != nil {
		return err
	}
	if len(r.links) > store.MaxSelected {
		return store.ErrTooMany
	}
	slices.Sort(r.links)
	r.credits = make([]float64, len(r.links))
	if len(r.links) <= fewLinks {
		return nil
	}
	var clicked int
	limit := wideShare * len(r.links)
	err := r.aggregate(`SELECT count(*) FROM (SELECT 1 FROM links INDEXED BY counted WHERE clicks + bots > 0 LIMIT ?)`, []any{limit}, &clicked)
	r.wide = clicked < limit
	return err
}

// eachChosen is each for a query whose first column is a link. It skips those not chosen.
// Unless the reading is wide, the query's first parameter is a JSON array of links, which args leaves out.
func (r *reading) eachChosen(query string, args, columns []any, visit func() error) error {
	var id int64
	columns = append([]any{&id}, columns...)
	visitChosen := func() error {
		place, chosen := slices.BinarySearch(r.links, id)
		if !chosen {
			return nil
		}
		r.link = place
		return visit()
	}
	if r.wide {
		return r.each(query, args, columns, visitChosen)
	}
	for some := range slices.Chunk(r.links, linksPerQuery) {
		if err := r.each(query, append([]any{asJSON(some)}, args...), columns, visitChosen); err != nil {
			return err
		}
	}
	return nil
}

func asJSON[T ~int64 | string](values []T) string {
	encoded, _ := json.Marshal(values) // Numbers and strings cannot fail.
	return string(encoded)
}

// buckets scans the named columns of the chosen links' buckets within spans.
func (r *reading) buckets(spans []clicks.Span, names string, columns []any, visit func() error) error {
	starts := map[clicks.Minute][]clicks.Minute{} // By width.
	if len(r.links) > fewLinks {
		for _, span := range spans {
			for at := span.From; at < span.To; at += span.Width {
				starts[span.Width] = append(starts[span.Width], at)
			}
		}
		spans = nil
		for width, all := range starts {
			spans = append(spans, clicks.Span{Width: width, From: all[0], To: all[len(all)-1] + width})
		}
	}
	for _, span := range spans {
		query := `SELECT link, ` + names + ` FROM json_each(?) AS chosen CROSS JOIN buckets
			WHERE link = chosen.value AND width = ? AND start >= ? AND start < ?`
		args := []any{int64(span.Width), int64(span.From), int64(span.To)}
		if wanted := starts[span.Width]; r.wide {
			query = `SELECT link, ` + names + ` FROM buckets INDEXED BY buckets_by_time WHERE width = ? AND start IN (SELECT value FROM json_each(?))`
			args = []any{int64(span.Width), asJSON(wanted)}
		} else if wanted != nil {
			// The plus keeps SQLite from seeking each start of each link.
			query += ` AND +start IN (SELECT value FROM json_each(?))`
			args = append(args, asJSON(wanted))
		}
		if err := r.eachChosen(query, args, columns, func() error {
			r.rows++
			if r.rows > 2*store.MaxBuckets { // A bucket can be read twice: for its tally and for its detail.
				return store.ErrTooMany
			}
			return visit()
		}); err != nil {
			return err
		}
	}
	return nil
}

// rolledUp reads the shares along with the tallies where both are in the same buckets.
func (r *reading) rolledUp() error {
	var tally clicks.Tally
	var shares []byte
	addShares := func() error { return r.summary.AddShares(shares) }
	together := r.query.Filter.Empty() && slices.Equal(r.query.Tallies, r.query.Detail)
	sharesColumn := `NULL`
	if together {
		sharesColumn = `shares`
	}
	err := r.buckets(r.query.Tallies, `start, clicks, bots, visitors, `+sharesColumn, []any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors, &shares},
		func() error {
			if err := r.addTally(tally); err != nil {
				return err
			}
			return addShares()
		})
	switch {
	case err != nil:
		return err
	case !r.query.Filter.Empty():
		return r.filteredDetail()
	case !together:
		err = r.buckets(r.query.Detail, `shares`, []any{&shares}, addShares)
	}
	r.summary.All = r.summary.Shares.Total()
	return err
}

func (r *reading) addTally(tally clicks.Tally) error {
	if r.query.Filter.Empty() {
		r.credits[r.link] += float64(tally.Clicks)
	}
	return r.visit(tally)
}

// filteredDetail sums the detail under a filter, which shares cannot answer.
func (r *reading) filteredDetail() error {
	spans := slices.Clone(r.query.Detail)
	for i := range spans {
		spans[i].Width = min(spans[i].Width, store.WidestDetail)
	}
	var start clicks.Minute
	var encoded []byte
	return r.buckets(spans, `start, details`, []any{&start, &encoded}, func() error { return r.addDetails(start, encoded) })
}

func (r *reading) pending() error {
	var tally clicks.Tally
	var encoded []byte
	from := `json_each(?) AS chosen CROSS JOIN pending WHERE link = chosen.value`
	if r.wide {
		from = `pending`
	}
	return r.eachChosen(`SELECT link, start, clicks, bots, visitors, details FROM `+from,
		nil, []any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors, &encoded}, func() error {
			if clicks.Within(r.query.Detail, tally.Start) {
				if err := r.addDetails(tally.Start, encoded); err != nil {
					return err
				}
			}
			if clicks.Within(r.query.Tallies, tally.Start) {
				return r.addTally(tally)
			}
			return nil
		})
}

func (r *reading) addDetails(at clicks.Minute, encoded []byte) error {
	matched, err := r.summary.AddDetails(at, encoded, &r.query.Filter)
	r.credits[r.link] += matched
	return err
}

// Daily implements store.Clicks.
func (s *Store) Daily(ctx context.Context, domain string, codes []string, days clicks.Span, visit func(string, clicks.Minute, uint64)) error {
	chosen, err := json.Marshal(codes)
	if err != nil {
		return err
	}
	const of = ` FROM json_each(?1) AS chosen CROSS JOIN links ON domain = ?2 AND code = chosen.value CROSS JOIN `
	const within = ` AS part ON link = links.id AND start >= ?3 AND start < ?4`
	var code string
	var tally clicks.Tally
	return s.view(ctx, func(t *txn) error {
		return t.each(`SELECT code, start, part.clicks`+of+`buckets`+within+` AND width = ?5 UNION ALL SELECT code, start, part.clicks`+of+`pending`+within,
			[]any{string(chosen), domain, int64(days.From), int64(days.To), int64(days.Width)}, []any{&code, &tally.Start, &tally.Clicks}, func() error {
				visit(code, tally.Start, tally.Clicks)
				return nil
			})
	})
}
