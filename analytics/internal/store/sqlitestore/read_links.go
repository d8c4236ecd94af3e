package sqlitestore

import (
	"database/sql"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// When more than one in wideShare of the clicked links is chosen, scanning every link's buckets
// is faster than seeking those of each chosen link.
const wideShare = 3

// linksReading reads links one by one.
type linksReading struct {
	*reading
	links   *chosen
	credits []float64 // For each of the links, what Summary.ByLink is to have.
}

// selectedLinks reads those of some links that the query selects.
func (r *reading) selectedLinks(from string) error {
	where, args := conditionsOf(r.query.Among)
	ids, err := r.idsOf(`SELECT id FROM `+from+` WHERE clicks + bots > 0`+where+` LIMIT ?`, append(args, store.MaxSelected+1)...)
	if err != nil || len(ids) == 0 {
		return err
	}
	if len(ids) > store.MaxSelected {
		return store.ErrTooMany
	}
	read, err := r.byLink(ids)
	if err != nil {
		return err
	}
	return read.creditTop()
}

func (r *reading) byLink(ids []int64) (*linksReading, error) {
	l := &linksReading{r, r.chooseLinks(ids), make([]float64, len(ids))}
	l.links.limit = 2 * store.MaxBuckets // A bucket can be read twice: for its tally and for its detail.
	if len(ids) > fewChosen {
		var clicked int
		limit := wideShare * len(ids)
		err := r.aggregate(`SELECT count(*) FROM (SELECT 1 FROM links INDEXED BY counted WHERE clicks + bots > 0 LIMIT ?)`, []any{limit}, &clicked)
		if err != nil {
			return nil, err
		}
		l.links.wide = clicked < limit
	}
	if err := l.rolledUp(); err != nil {
		return nil, err
	}
	for _, table := range linkRowTables {
		if err := l.rows(table); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// rolledUp reads the shares along with the tallies where both are in the same buckets.
func (l *linksReading) rolledUp() error {
	var tally clicks.Tally
	var shares, details sql.RawBytes
	together := l.query.Filter.Empty() && slices.Equal(l.query.Tallies, l.query.Detail)
	sharesName := `NULL`
	if together {
		sharesName = `shares`
	}
	err := l.links.buckets(l.query.Tallies, `start, clicks, bots, `+l.visitorsName()+`, `+sharesName,
		[]any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors, &shares}, func() error {
			if err := l.addTally(tally); err != nil {
				return err
			}
			return l.addShares(shares)
		})
	if err != nil || together {
		return err
	}
	if l.query.Filter.Empty() {
		return l.links.buckets(l.query.Detail, `shares`, []any{&shares}, func() error { return l.addShares(shares) })
	}
	return l.links.buckets(withDetail(l.query.Detail), `start, details`, []any{&tally.Start, &details},
		func() error { return l.creditDetails(tally.Start, details) })
}

func (l *linksReading) rows(table string) error {
	var tally clicks.Tally
	var details sql.RawBytes
	return l.links.rows(table, slices.Concat(l.query.Tallies, l.query.Detail), `start, clicks, bots, visitors, details`,
		[]any{&tally.Start, &tally.Clicks, &tally.Bots, &tally.Visitors, &details}, func() error {
			if clicks.Within(l.query.Detail, tally.Start) {
				if err := l.creditDetails(tally.Start, details); err != nil {
					return err
				}
			}
			if clicks.Within(l.query.Tallies, tally.Start) {
				return l.addTally(tally)
			}
			return nil
		})
}

func (l *linksReading) addTally(tally clicks.Tally) error {
	if l.query.Filter.Empty() {
		l.credits[l.links.current] += float64(tally.Clicks)
	}
	return l.visit(tally)
}

func (l *linksReading) creditDetails(at clicks.Minute, stored sql.RawBytes) error {
	matched, err := l.addDetails(at, stored)
	l.credits[l.links.current] += matched
	return err
}
