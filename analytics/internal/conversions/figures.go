package conversions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// How many events, and currencies of each, an answer names.
const (
	namedInStats = 50
	namedInLists = 5
)

// maxAddedRows bounds the rows that a breakdown gains for values with conversions and no known clicks.
const maxAddedRows = 100

// AddToStats gives an answer its conversions, and its breakdowns theirs.
func AddToStats(ctx context.Context, from store.Conversions, query store.ConversionQuery, answer *pb.Stats) error {
	answer.ConversionsNote = whyUnknown(query.Filter)
	answer.ConversionsKnown = answer.GetConversionsNote() == ""
	if !answer.GetConversionsKnown() {
		return nil
	}
	top := topEvents{limit: namedInStats}
	var total uint64
	err := from.SumConversions(ctx, query, func(sum store.ConversionSum) {
		top.add(sum)
		total += sum.Count
	})
	if err != nil {
		return fmt.Errorf("read conversions: %w", err)
	}
	answer.Conversions = top.sums()
	for _, breakdown := range answer.GetBreakdowns() {
		id, _ := dimension.Named(breakdown.GetDimension())
		if total == 0 || !slices.Contains(store.ConversionDimensions, id) {
			continue
		}
		counts, err := from.ConversionsByValue(ctx, query, id)
		if err != nil {
			return fmt.Errorf("read conversions by %s: %w", breakdown.GetDimension(), err)
		}
		addToBreakdown(breakdown, counts, total)
	}
	return nil
}

// whyUnknown is empty if conversions can follow the filter.
func whyUnknown(filter clicks.Filter) string {
	for id := range dimension.Count {
		switch name := dimension.Table[id].Name; {
		case filter[id] == clicks.Other:
			return "Conversions are unknown under the filter " + name + "=other."
		case filter[id] != "" && !slices.Contains(store.ConversionDimensions, id):
			return "Conversions are unknown under a filter by " + name + ": they know only their variant, country and device."
		}
	}
	return ""
}

// addToBreakdown spreads total over the rows. A value can have conversions and no row, where its clicks
// were sampled away or their detail has expired: it gets a row without clicks.
func addToBreakdown(breakdown *pb.Breakdown, counts map[string]uint64, total uint64) {
	rows := map[string]*pb.BreakdownRow{}
	for _, row := range breakdown.GetRows() {
		rows[row.GetValue()] = row
	}
	add := func(value string, count uint64) {
		if rows[value] == nil {
			rows[value] = &pb.BreakdownRow{Value: value}
			breakdown.Rows = append(breakdown.Rows, rows[value])
		}
		rows[value].Conversions += count
		total -= min(total, count)
	}
	maxRows := len(rows) + maxAddedRows
	if rows[clicks.Other] != nil { // The clicks of the values without a row are there, so their conversions belong there too.
		maxRows = len(rows)
	}
	mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(counts), mostFirst) {
		if rows[value] != nil || len(rows) < maxRows {
			add(value, counts[value])
		}
	}
	if total > 0 {
		add(clicks.Other, total)
	}
}

// OfEntries gives the conversions of all time of the listed links that have any.
func OfEntries(ctx context.Context, from store.Catalogue, entries []store.Entry) (map[link.Key][]*pb.ConversionSum, error) {
	codes := map[string][]string{} // By domain.
	for _, entry := range entries {
		key := entry.Link.GetKey()
		codes[key.GetDomain()] = append(codes[key.GetDomain()], key.GetCode())
	}
	tops := map[link.Key]*topEvents{}
	for domain := range codes {
		err := from.LinkConversions(ctx, domain, codes[domain], func(code string, sum store.ConversionSum) {
			key := link.Key{Domain: domain, Code: code}
			if tops[key] == nil {
				tops[key] = &topEvents{limit: namedInLists}
			}
			tops[key].add(sum)
		})
		if err != nil {
			return nil, fmt.Errorf("read conversions: %w", err)
		}
	}
	sums := map[link.Key][]*pb.ConversionSum{}
	for key, top := range tops {
		sums[key] = top.sums()
	}
	return sums, nil
}
