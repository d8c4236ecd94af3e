package sqlitestore

import (
	"database/sql"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
)

// ownersReading reads series.
type ownersReading struct {
	*reading
	series  *chosen
	domains []string // Of each series.

	leaders store.Candidates
	matches linkMatches
}

func (r *reading) byOwner() error {
	o := &ownersReading{reading: r, leaders: store.Candidates{}, matches: linkMatches{weights: map[int64]float64{}}}
	for _, stage := range []func() error{o.choose, o.tallies, o.detail, o.rows, o.creditTop} {
		if err := stage(); err != nil {
			return err
		}
	}
	if r.query.Among.Owner != "" {
		return nil
	}
	// What is left to the backfill has no owner, but counts for everyone.
	return r.selectedLinks(`backfill CROSS JOIN links ON id = backfill.link`)
}

func (o *ownersReading) choose() error {
	var ids []int64
	var id int64
	var domain string
	var imported uint64
	where, args := conditionsOf(o.query.Among)
	err := o.each(`SELECT id, domain, imported FROM series WHERE true`+where+` ORDER BY id`, args, []any{&id, &domain, &imported}, func() error {
		ids = append(ids, id)
		o.domains = append(o.domains, domain)
		o.summary.Imported += imported
		return nil
	})
	o.series = o.chooseSeries(ids)
	return err
}

func (o *ownersReading) tallies() error {
	var tally clicks.Tally
	err := o.series.buckets(o.query.Tallies, `start, clicks, bots, `+o.visitorsName(),
		[]any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors}, func() error { return o.visit(tally) })
	if err != nil {
		return err
	}
	var part store.Part
	return o.series.buckets(o.query.Range(), `leaders`, []any{&part.Leaders}, func() error {
		part.Key.Domain = o.domains[o.series.current]
		return o.leaders.Add(&part)
	})
}

func (o *ownersReading) detail() error {
	spans := o.query.Detail
	if len(spans) == 0 {
		return nil
	}
	var start clicks.Minute
	var shares, runs, details sql.RawBytes
	if o.query.Filter.Empty() {
		widest := clicks.Cover(spans[0].From, spans[len(spans)-1].To)
		return o.series.buckets(widest, `shares`, []any{&shares}, func() error { return o.addShares(shares) })
	}
	return o.series.buckets(withDetail(spans), `start, runs, details`, []any{&start, &runs, &details}, func() error {
		matched, err := o.addDetails(start, details)
		if err != nil || matched == 0 {
			return err
		}
		return o.matches.addRuns(runs, &o.sieve)
	})
}

// rows reads what is in no bucket yet.
func (o *ownersReading) rows() error {
	var part store.Part
	var linkID int64
	var shares, details sql.RawBytes
	addDetail := func() error {
		if o.query.Filter.Empty() && len(shares) > 0 {
			return o.addShares(shares)
		}
		matched, err := o.addDetails(part.Start, details)
		o.matches.add(linkID, matched)
		return err
	}
	return o.series.rows(`owner_rows`, slices.Concat(o.query.Tallies, o.query.Detail),
		`link, (SELECT code FROM links WHERE id = link), start, clicks, bots, visitors, shares, details`,
		[]any{&linkID, &part.Key.Code, &part.Start, &part.Clicks, &part.Bots, &part.Visitors, &shares, &details}, func() error {
			if clicks.Within(o.query.Detail, part.Start) {
				if err := addDetail(); err != nil {
					return err
				}
			}
			if !clicks.Within(o.query.Tallies, part.Start) {
				return nil
			}
			part.Key = link.Key{Domain: o.domains[o.series.current], Code: part.Key.Code}
			if err := o.leaders.Add(new(part.OfOwner(""))); err != nil {
				return err
			}
			return o.visit(part.Tally)
		})
}
