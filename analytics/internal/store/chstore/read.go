package chstore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
)

// notRolled selects the steps after the last roll-up, given rolledSteps that were read before the query.
// Its first half lets the server skip whole parts.
const notRolled = `step > arrayMin({rolled:Array(UInt64)}) AND step > {rolled:Array(UInt64)}[source + 1]`

const creditedLinks = 10 * store.TopLinks

// Read implements store.Clicks.
func (s *Store) Read(ctx context.Context, query store.Query, visit func(clicks.Tally) error) (*store.Summary, error) {
	all, err := s.marks(ctx)
	if err != nil {
		return nil, err
	}
	r := &reading{Store: s, query: &query}
	// Pending comes first: a row that is dropped meanwhile is in the buckets by then.
	pending, err := r.pending(ctx, all.rolledSteps())
	if err != nil {
		return nil, err
	}
	summary := new(store.Summary)
	var group errgroup.Group
	group.Go(func() error {
		if !query.Filter.Empty() {
			return r.filteredDetail(ctx, all.steps(counted), summary)
		}
		err := r.eachBucket(ctx, query.Detail, `'', shares`, pending,
			func(b *bucket) error { return summary.AddShares(b.Shares) })
		summary.All = summary.Shares.Total()
		return err
	})
	if query.Among != nil {
		group.Go(func() error {
			return r.get(ctx, `SELECT sum(imported) FROM db.listing FINAL WHERE `+r.selected(), r.params(params{}), &summary.Imported)
		})
	}
	credit := topCredits(summary, pending)
	err = r.eachBucket(ctx, query.Tallies, `visitors, ''`, pending, func(b *bucket) error {
		if query.Filter.Empty() {
			credit(b.Key, float64(b.Clicks))
		}
		return visit(b.Tally)
	})
	detailErr := group.Wait()
	return summary, cmp.Or(detailErr, err)
}

// topCredits credits links in the order of eachBucket. Now and then it drops those that are complete
// and not among the top, so that the summary does not hold every link.
func topCredits(summary *store.Summary, pending []bucket) func(link.Key, float64) {
	incomplete := map[link.Key]bool{}
	for i := range pending {
		incomplete[pending[i].Key] = true
	}
	var last link.Key
	return func(key link.Key, amount float64) {
		if key != last && len(summary.ByLink) >= 2*len(incomplete)+creditedLinks {
			top := summary.Top()
			maps.DeleteFunc(summary.ByLink, func(key link.Key, _ float64) bool { return !incomplete[key] && !slices.Contains(top, key) })
		}
		last = key
		summary.Credit(key, amount)
	}
}

// Daily implements store.Clicks.
func (s *Store) Daily(ctx context.Context, domain string, codes []string, days clicks.Span, visit func(string, clicks.Minute, uint64)) error {
	all, err := s.marks(ctx)
	if err != nil {
		return err
	}
	r := &reading{s, &store.Query{Key: link.Key{Domain: domain}, Tallies: []clicks.Span{days}}, codes}
	pending, err := r.pending(ctx, all.rolledSteps())
	if err != nil {
		return err
	}
	return r.eachBucket(ctx, r.query.Tallies, `'', ''`, pending, func(b *bucket) error {
		visit(b.Key.Code, b.Start, b.Clicks)
		return nil
	})
}

// reading is one query in progress. It skips repeated and superseded rows itself, because for
// so few rows FINAL would cost more than the rest of the query.
type reading struct {
	*Store
	query *store.Query
	codes []string // If set, the links to read, in the domain of the query's key.
}

// slot names a row.
type slot struct {
	link         link.Key
	start        clicks.Minute
	source, step uint64
}

func (r *reading) params(more params) params {
	more["domain"], more["code"] = r.query.Key.Domain, r.query.Key.Code
	if r.codes != nil {
		more["codes"] = r.codes
	}
	if among := r.query.Among; among != nil {
		more["owner"] = among.Owner
		more["load_suffix"] = access.LoadOwnerSuffix
		more["term"] = containing(among.Term)
		if among.Domain != nil {
			more["domain"] = *among.Domain
		}
	}
	return more
}

// selected is the selection as a condition on the listing.
func (r *reading) selected() string {
	where, among := `true`, r.query.Among
	if among.Owner != "" {
		where += ` AND owner = {owner:String}`
	} else {
		where += ` AND NOT endsWith(owner, {load_suffix:String})`
	}
	if among.Domain != nil {
		where += ` AND domain = {domain:String}`
	}
	if among.Term != "" {
		where += ` AND search LIKE {term:String}`
	}
	return where
}

// chosen is the condition for the rows of the query's links.
func (r *reading) chosen() string {
	switch among := r.query.Among; {
	case r.codes != nil:
		return `domain = {domain:String} AND code IN {codes:Array(String)}`
	case among == nil:
		return `domain = {domain:String} AND code = {code:String}`
	case among.Term != "":
		return `(domain, code) IN (SELECT domain, code FROM db.listing FINAL WHERE ` + r.selected() + `)`
	}
	// FINAL is not needed, since a link's owner and domain never change.
	return `(domain, code) IN (SELECT domain, code FROM db.listing WHERE ` + r.selected() + `)`
}

func (r *reading) pending(ctx context.Context, rolled []uint64) (rows []bucket, err error) {
	var row bucket
	seen := map[slot]bool{}
	err = r.each(ctx, `SELECT `+pendingColumns+` FROM db.pending PREWHERE `+r.chosen()+` AND `+notRolled,
		r.params(params{"rolled": rolled}), row.columns(), func() error {
			at := slot{row.Key, row.Start, row.source, row.Step}
			if !seen[at] && (clicks.Within(r.query.Tallies, row.Start) || clicks.Within(r.query.Detail, row.Start)) {
				seen[at] = true
				rows = append(rows, row)
			}
			if len(rows) > store.MaxBuckets {
				return store.ErrTooMany
			}
			return nil
		})
	return rows, err
}

// eachBucket visits the buckets within spans link by link, and then the pending rows that those do not hold yet.
// blobs is the SQL for the visitors and shares, so that a caller can leave either out.
func (r *reading) eachBucket(ctx context.Context, spans []clicks.Span, blobs string, pending []bucket, visit func(*bucket) error) error {
	if len(spans) == 0 {
		return nil
	}
	var widths, starts []int64
	for _, span := range spans {
		for at := span.From; at < span.To; at += span.Width {
			widths = append(widths, int64(span.Width))
			starts = append(starts, int64(at))
		}
	}
	slotOf := func(row *bucket) slot {
		return slot{link: row.Key, start: bucketStart(spans, row.Start), source: row.source}
	}
	held := map[slot]uint64{} // the step of each bucket that has pending rows
	for i := range pending {
		if clicks.Within(spans, pending[i].Start) {
			held[slotOf(&pending[i])] = 0
		}
	}
	var b bucket
	var last slot
	count := 0
	err := r.each(ctx, `SELECT domain, code, width, start, source, step, clicks, bots, `+blobs+` FROM db.buckets
		PREWHERE `+r.chosen()+` AND (width, start) IN (SELECT arrayJoin(arrayZip({widths:Array(Int64)}, {starts:Array(Int64)})))
		ORDER BY domain, code, start, source, step DESC`+smallBlocks,
		r.params(params{"widths": widths, "starts": starts}), b.columns(), func() error {
			at := slot{link: b.Key, start: b.Start, source: b.source}
			if at == last {
				return nil // It is superseded.
			}
			last = at
			if _, wanted := held[at]; wanted {
				held[at] = b.Step
			}
			count++
			if count > store.MaxBuckets {
				return store.ErrTooMany
			}
			return visit(&b)
		})
	if err != nil {
		return err
	}
	for i := range pending {
		row := &pending[i]
		if !clicks.Within(spans, row.Start) || row.Step <= held[slotOf(row)] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// bucketStart is the start of the bucket that a minute within spans falls in.
func bucketStart(spans []clicks.Span, m clicks.Minute) clicks.Minute {
	at, _ := slices.BinarySearchFunc(spans, m, func(span clicks.Span, m clicks.Minute) int { return int(span.To - 1 - m) })
	return m.Floor(spans[at].Width)
}
