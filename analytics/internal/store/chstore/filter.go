package chstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

const (
	// filteredValues is how many values of each dimension a statement returns. The rest count as other.
	filteredValues = 2000
	// statementsAtOnce bounds the connections that one filtered query takes.
	statementsAtOnce = 4
	filterTries      = 3
	filterSettings   = spilling + scatteredReads
)

// filteredDetail sums the detail under a filter. Its statements stop at the same steps, so they agree.
func (r *reading) filteredDetail(ctx context.Context, steps []uint64, summary *store.Summary) error {
	summary.Matches = map[clicks.Minute]clicks.Weight{}
	if len(r.query.Detail) == 0 {
		return nil
	}
	for range filterTries {
		plan, err := r.planFilter(ctx, steps)
		if err != nil {
			return err
		}
		f := &filtering{filterPlan: plan, sum: store.Summary{Matches: map[clicks.Minute]clicks.Weight{}}}
		if err := f.run(ctx); err != nil {
			return err
		}
		whole, err := plan.digestsRemain(ctx)
		if err != nil {
			return err
		}
		if whole {
			summary.All, summary.Shares, summary.Matches, summary.ByLink = f.sum.All, f.sum.Shares, f.sum.Matches, f.sum.ByLink
			return nil
		}
	}
	return errors.New("the detail's digests kept changing during the query")
}

// filtering runs a plan's statements and adds up their results.
type filtering struct {
	*filterPlan
	mu  sync.Mutex
	sum store.Summary
}

func (f *filtering) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(statementsAtOnce)
	if f.query.Among != nil {
		group.Go(func() error { return f.sumTopLinks(ctx) })
	}
	if len(f.undigested) > 0 {
		group.Go(func() error { return f.sumDetails(ctx) })
	}
	if len(f.digests) > 0 {
		for rows, facets := range f.digestScans() {
			group.Go(func() error { return f.sumDigests(ctx, rows, facets) })
		}
	}
	group.Go(func() error { return f.sumAll(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	f.addOthers()
	return nil
}

// collect runs a statement whose last columns are a weight, and calls add for each row under the lock.
func (f *filtering) collect(ctx context.Context, statement string, columns []any, add func(clicks.Weight) error) error {
	var w clicks.Weight
	return f.each(ctx, statement+filterSettings, f.values, append(columns, &w.Kept, &w.Sum, &w.Variance), func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		return add(w)
	})
}

const (
	detailSums = `sum(kept) AS sum_kept, sum(weight) AS sum_weight, sum(variance) AS sum_variance`
	digestSums = `sum(kept) AS sum_kept, sum(kept) + sum(excess) AS sum_weight, sum(variance) AS sum_variance`
	sumsOfSums = `sum(sum_kept), sum(sum_weight), sum(sum_variance)`
	// toBucket rounds start down to its bucket, or is 0 in a row that is not for a time.
	toBucket = `roundDown(toInt64(start), {buckets:Array(Int64)}) AS bucket`
)

// union joins a statement on the table details with one on the digests, leaving out either if it has nothing to read.
func (f *filtering) union(ofDetails, ofDigests string) string {
	switch {
	case len(f.digests) == 0:
		return ofDetails
	case len(f.undigested) == 0:
		return ofDigests
	}
	return ofDetails + ` UNION ALL ` + ofDigests
}

func (f *filtering) sumAll(ctx context.Context) error {
	parts := f.union(`SELECT `+detailSums+f.fromDetails(), `SELECT `+digestSums+f.fromDigests(f.digestRows(f.wholeRange(), nil)))
	return f.collect(ctx, `SELECT `+sumsOfSums+` FROM (`+parts+`)`, nil, func(w clicks.Weight) error {
		f.sum.All = w
		return nil
	})
}

func (f *filtering) sumTopLinks(ctx context.Context) error {
	rows := f.digestRows(f.wholeRange(), append(f.filterFacets(), linkFacet))
	parts := f.union(`SELECT `+packedLink+` AS link, weight`+f.fromDetails()+f.detailsMatch(),
		`SELECT link, kept + excess AS weight`+f.fromDigests(rows)+f.digestsMatch())
	var packed string
	var weight float64
	return f.each(ctx, fmt.Sprintf(`SELECT link, sum(weight) AS total FROM (%s) GROUP BY link ORDER BY total DESC, link LIMIT %d`,
		parts, store.TopLinks)+filterSettings, f.values, []any{&packed, &weight}, func() error {
		domain, code, _ := strings.Cut(packed, " ")
		f.sum.Credit(link.Key{Domain: domain, Code: code}, weight) // Nothing else writes ByLink.
		return nil
	})
}

// sumDetails gets a row for each bucket, and for each value of each dimension. A row's other columns are empty.
func (f *filtering) sumDetails(ctx context.Context) error {
	var bucket clicks.Minute
	var d clicks.Detail
	statement := fmt.Sprintf(`SELECT %[1]s, %[2]s, %[3]s GROUP BY GROUPING SETS (bucket, %[2]s)
		ORDER BY sum_weight DESC LIMIT %[4]d BY bucket, grouping(%[2]s)`,
		toBucket, dimensionColumns, detailSums+f.fromDetails()+f.detailsMatch(), filteredValues)
	return f.collect(ctx, statement, append([]any{(*int64)(&bucket)}, valueColumns(&d)...), func(w clicks.Weight) error {
		if id := slices.IndexFunc(d.Values[:], func(value string) bool { return value != "" }); id >= 0 {
			f.sum.AddShare(dimension.ID(id), d.Values[id], w)
		} else {
			f.addMatch(bucket, w)
		}
		return nil
	})
}

// digestScans says which facets to sum over which rows. A scan costs far more than a facet, so as many as can share one.
func (f *filtering) digestScans() map[string][]facet {
	filtered := f.filterFacets()
	packed := slices.Concat(filtered, []facet{traitsFacet, textsFacet})
	shared := f.digestRows(f.wholeRange(), packed)
	scans := map[string][]facet{shared: {traitsFacet, textsFacet}}
	for _, wanted := range []facet{countryFacet, referrerFacet} {
		rows := shared
		if !slices.Contains(filtered, wanted) {
			rows = f.digestRows(f.wholeRange(), append(f.filterFacets(), wanted))
		}
		scans[rows] = append(scans[rows], wanted)
	}
	rows := shared
	if f.digestRows(f.query.Detail, packed) != shared { // The series cuts through days that those rows have whole.
		rows = f.digestRows(f.query.Detail, filtered)
	}
	scans[rows] = append(scans[rows], startFacet)
	return scans
}

// digestStatement gives a row for each bucket, or for each pair such as "os=iOS", whichever the facets have.
func (f *filtering) digestStatement(rows string, facets []facet) string {
	sums := digestSums + f.fromDigests(rows) + f.digestsMatch()
	switch only := facets[0]; {
	case len(facets) > 1:
	case only == startFacet:
		return `SELECT ` + toBucket + `, '', ` + sums + ` GROUP BY bucket`
	default: // It holds one dimension, so there is nothing to split.
		return fmt.Sprintf(`SELECT toInt64(0), %[1]s, %[2]s GROUP BY %[1]s ORDER BY sum_weight DESC LIMIT %[3]d`, only, sums, filteredValues)
	}
	bucketColumn := `toInt64(0) AS bucket`
	packed := []facet{`''`}
	for _, wanted := range facets {
		if wanted == startFacet {
			bucketColumn = toBucket
		} else {
			packed = append(packed, wanted)
		}
	}
	// It sums by each facet, and then splits the packed values into pairs and sums by those.
	return fmt.Sprintf(`SELECT %[1]s, arrayJoin(splitByChar('&', trimBoth(concat(%[2]s), '&'))) AS pair, %[3]s
		FROM (SELECT %[4]s, %[5]s GROUP BY GROUPING SETS (%[4]s))
		GROUP BY bucket, pair ORDER BY sum(sum_weight) DESC LIMIT %[6]d BY bucket, substringIndex(pair, '=', 1)`,
		bucketColumn, joinFacets(packed), sumsOfSums, joinFacets(facets), sums, filteredValues)
}

func (f *filtering) sumDigests(ctx context.Context, rows string, facets []facet) error {
	var bucket clicks.Minute
	var pair string
	return f.collect(ctx, f.digestStatement(rows, facets), []any{(*int64)(&bucket), &pair}, func(w clicks.Weight) error {
		name, encoded, _ := strings.Cut(strings.Trim(pair, "&"), "=")
		id, isShare := dimension.Named(name)
		if !isShare {
			f.addMatch(bucket, w)
			return nil
		}
		value, err := url.PathUnescape(encoded)
		f.sum.AddShare(id, value, w)
		return err
	})
}

func (f *filtering) addMatch(bucket clicks.Minute, w clicks.Weight) {
	if w.Kept > 0 && clicks.Within(f.query.Detail, bucket) {
		f.sum.Matches[bucket] = f.sum.Matches[bucket].Plus(w)
	}
}

// addOthers gives each dimension the weight of the values that the statements left out.
func (f *filtering) addOthers() {
	var matched clicks.Weight
	for _, bucket := range slices.Sorted(maps.Keys(f.sum.Matches)) {
		matched = matched.Plus(f.sum.Matches[bucket])
	}
	for id := range dimension.Count {
		var listed clicks.Weight
		for _, w := range f.sum.Shares[id] {
			listed = listed.Plus(w)
		}
		if len(f.sum.Shares[id]) >= filteredValues && listed.Kept < matched.Kept {
			f.sum.AddShare(id, clicks.Other, clicks.Weight{
				Kept: matched.Kept - listed.Kept, Sum: matched.Sum - listed.Sum, Variance: max(matched.Variance-listed.Variance, 0),
			})
		}
	}
}
