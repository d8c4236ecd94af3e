package chstore

import (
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
	r.handovers, err = s.handoversOf(ctx, query.Among)
	if err != nil {
		return nil, err
	}
	summary := new(store.Summary)
	group, ctx := errgroup.WithContext(ctx)
	// These two need no pending rows, so they need not wait for them.
	if !query.Filter.Empty() {
		group.Go(func() error { return r.filteredDetail(ctx, all.steps(counted), summary) })
	}
	if query.Among != nil {
		group.Go(func() error { return r.sumImported(ctx, &summary.Imported) })
	}
	group.Go(func() error { return r.readBuckets(ctx, all, summary, visit) })
	return summary, group.Wait()
}

// readBuckets visits the tallies. Without a filter it also sums the shares and credits the top links.
func (r *reading) readBuckets(ctx context.Context, all *marks, summary *store.Summary, visit func(clicks.Tally) error) error {
	query := r.query
	owners, err := r.ownersSeries(ctx, all)
	if err != nil {
		return err
	}
	var from *series
	if owners != nil {
		from = &owners.series
	} else if from, err = r.linksSeries(ctx, all); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	credit := func(link.Key, float64) {}
	if query.Filter.Empty() {
		if owners != nil {
			group.Go(func() error { return owners.creditTop(ctx, query, summary) })
		} else {
			credit = topCredits(summary, from.pending)
		}
		group.Go(func() error {
			err := from.eachBucket(ctx, query.Detail, blobs{shares: true}, func(b *bucket) error { return summary.AddShares(b.Shares) })
			summary.All = summary.Shares.Total()
			return err
		})
	}
	group.Go(func() error {
		return from.eachBucket(ctx, query.Tallies, blobs{visitors: !query.CountsOnly}, func(b *bucket) error {
			credit(b.Key, float64(b.Clicks))
			return visit(b.Tally)
		})
	})
	return group.Wait()
}

func (r *reading) linksSeries(ctx context.Context, all *marks) (*series, error) {
	links := &series{Store: r.Store, level: ofLinks, chosen: r.chosen(), params: r.params(params{}), manyLinks: r.query.Among != nil}
	var err error
	links.pending, err = r.pendingOf(ctx, links.chosen, links.params, all, r.query)
	return links, err
}

// sumImported first checks for any imported clicks: most owners have none, and the sum's FINAL is slow over many links.
func (r *reading) sumImported(ctx context.Context, sum *uint64) error {
	var found bool
	err := r.get(ctx, `SELECT true FROM db.listing PREWHERE imported > 0 WHERE `+r.selected()+` LIMIT 1`, r.params(params{}), &found)
	if err != nil || !found {
		return err
	}
	return r.get(ctx, `SELECT sum(imported) FROM db.listing FINAL WHERE `+r.selected(), r.params(params{}), sum)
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
	return s.eachBucketOf(ctx, domain, codes, []clicks.Span{days}, blobs{}, func(b *bucket) error {
		visit(b.Key.Code, b.Start, b.Clicks)
		return nil
	})
}

// reading is one query in progress.
type reading struct {
	*Store
	query *store.Query
	codes []string // If set, the links to read, in the domain of the query's key.

	handovers handovers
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

// selected is the selection as a condition on the listing, or without a term on any table that has owners.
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
	case among.Term != "" || r.handovers.happened():
		return `(domain, code) IN (SELECT domain, code FROM db.listing FINAL WHERE ` + r.selected() + `)`
	}
	// FINAL is not needed, since no link has joined or left the selection.
	return `(domain, code) IN (SELECT domain, code FROM db.listing WHERE ` + r.selected() + `)`
}
