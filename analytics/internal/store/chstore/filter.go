package chstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

// filteredDetail sums the detail under a filter. Its queries stop at the same steps, so they agree.
func (r *reading) filteredDetail(ctx context.Context, steps []uint64, summary *store.Summary) error {
	spans := r.query.Detail
	summary.Matches = map[clicks.Minute]clicks.Weight{}
	if len(spans) == 0 {
		return nil
	}
	p := r.params(params{"from": int64(spans[0].From), "to": int64(spans[len(spans)-1].To), "steps": steps})
	var matches []string
	for id, value := range r.query.Filter {
		if value != "" {
			name := dimension.Table[id].Name
			matches = append(matches, fmt.Sprintf("%[1]s = {wanted_%[1]s:String}", name))
			p["wanted_"+name] = value
		}
	}
	sums := `sum(kept), sum(weight), sum(variance) FROM db.details FINAL PREWHERE ` + r.chosen() +
		` AND start >= {from:Int64} AND start < {to:Int64} AND step <= {steps:Array(UInt64)}[source + 1]`
	if err := r.get(ctx, `SELECT `+sums, p, &summary.All.Kept, &summary.All.Sum, &summary.All.Variance); err != nil {
		return err
	}
	if r.query.Among != nil {
		var key link.Key
		var w clicks.Weight
		p["top"] = store.TopLinks
		if err := r.each(ctx, `SELECT domain, code, `+sums+` WHERE `+strings.Join(matches, " AND ")+`
			GROUP BY domain, code ORDER BY sum(weight) DESC, domain, code LIMIT {top:UInt32}`, p,
			[]any{&key.Domain, &key.Code, &w.Kept, &w.Sum, &w.Variance}, func() error {
				summary.Credit(key, w.Sum)
				return nil
			}); err != nil {
			return err
		}
	}
	// A row of the result is for one minute, or for one value of one dimension. The other columns are empty.
	var start clicks.Minute
	var d clicks.Detail
	columns := append(append([]any{(*int64)(&start)}, valueColumns(&d)...), &d.Weight.Kept, &d.Weight.Sum, &d.Weight.Variance)
	return r.each(ctx, `SELECT start, `+dimensionColumns+`, `+sums+` WHERE `+strings.Join(matches, " AND ")+`
		GROUP BY GROUPING SETS (start, `+dimensionColumns+`) ORDER BY sum(weight) DESC`+smallBlocks, p, columns, func() error {
		if id := slices.IndexFunc(d.Values[:], func(value string) bool { return value != "" }); id >= 0 {
			summary.AddShare(dimension.ID(id), d.Values[id], d.Weight)
		} else if clicks.Within(spans, start) {
			at := bucketStart(spans, start)
			summary.Matches[at] = summary.Matches[at].Plus(d.Weight)
		}
		return nil
	})
}

func valueColumns(d *clicks.Detail) (columns []any) {
	for i := range d.Values {
		columns = append(columns, &d.Values[i])
	}
	return columns
}
