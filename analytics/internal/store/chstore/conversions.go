package chstore

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Two reports of one conversion can name different links, so no one order serves both to find them and to read
// a link's. Reports are therefore kept in two tables.
var (
	reportsTable = table{
		name: "conversion_reports", columns: conversionColumns,
		layout:   `ORDER BY (owner, event, id, reported, click, amount, currency)`,
		settings: `index_granularity = 1024`,
	}
	// A report is superseded once an earlier one of its conversion is known, and stays so.
	conversionsTable = table{
		name:    "conversions",
		columns: conversionColumns + `, superseded Bool, INDEX codes code TYPE bloom_filter GRANULARITY 1`,
		version: "superseded",
		layout: `PARTITION BY intDiv(minute, 46080) PRIMARY KEY (owner, domain, code, minute)
			ORDER BY (owner, domain, code, minute, click, reported, event, id, amount, currency)`,
	}
)

const conversionColumns = `owner LowCardinality(String), event String, id String, reported Int64, click Int64,
	amount Int64, currency LowCardinality(String), domain LowCardinality(String), code String, minute Int64,
	variant LowCardinality(String), country LowCardinality(String), device LowCardinality(String)`

// reportsAtOnce keeps a statement's parameters small.
const reportsAtOnce = 500

// addConversions is migration 2.
func addConversions(t *target) []string {
	return []string{t.create(reportsTable), t.create(conversionsTable)}
}

// rivals holds reports by their conversion's owner, event and id.
type rivals map[[3]string][]*pb.Conversion

func nameOf(report *pb.Conversion) [3]string {
	return [3]string{report.GetOwner(), report.GetEvent(), report.GetId()}
}

func (r rivals) add(report *pb.Conversion) error {
	r[nameOf(report)] = append(r[nameOf(report)], report)
	return nil
}

// isFirst reports whether no rival comes before the report.
func (r rivals) isFirst(report *pb.Conversion) bool {
	return !slices.ContainsFunc(r[nameOf(report)], func(rival *pb.Conversion) bool { return store.CompareReports(rival, report) < 0 })
}

// PutConversions implements store.Conversions.
func (s *Store) PutConversions(ctx context.Context, reports []*pb.Conversion) error {
	known, err := s.storedRivals(ctx, reports)
	if err != nil {
		return err
	}
	// Repeats are not stored, so that a conversion has few rivals however often it is sent.
	var firsts []*pb.Conversion
	for _, report := range slices.SortedFunc(slices.Values(reports), store.CompareReports) {
		if known.isFirst(report) {
			firsts = append(firsts, report)
			known[nameOf(report)] = []*pb.Conversion{report}
		}
	}
	if len(firsts) == 0 {
		return nil
	}
	err = s.insert(ctx, `conversion_reports (`+store.ConversionColumns+`)`, "", func(batch driver.Batch) error {
		for _, report := range firsts {
			if err := batch.Append(store.ConversionValues(report)...); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.settle(ctx, firsts)
}

// settle makes the first report of each conversion count, and supersedes the others. It reads after the
// reports were inserted, so of two processes that each brought one, at least one sees both.
func (s *Store) settle(ctx context.Context, inserted []*pb.Conversion) error {
	known, err := s.storedRivals(ctx, inserted)
	if err != nil {
		return err
	}
	return s.insert(ctx, `conversions (`+store.ConversionColumns+`, superseded)`, "", func(batch driver.Batch) error {
		for _, reports := range known {
			for _, report := range reports {
				if err := batch.Append(append(store.ConversionValues(report), !known.isFirst(report))...); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// storedRivals finds every stored report of the given reports' conversions.
func (s *Store) storedRivals(ctx context.Context, reports []*pb.Conversion) (rivals, error) {
	const query = `SELECT ` + store.ConversionColumns + ` FROM db.conversion_reports WHERE (owner, event, id) IN
		(SELECT arrayJoin(arrayZip({owners:Array(String)}, {events:Array(String)}, {ids:Array(String)})))`
	found := rivals{}
	columns, next := store.ScanConversions(found.add)
	for chunk := range slices.Chunk(reports, reportsAtOnce) {
		var owners, events, ids []string
		for _, report := range chunk {
			owners = append(owners, report.GetOwner())
			events = append(events, report.GetEvent())
			ids = append(ids, report.GetId())
		}
		if err := s.each(ctx, query, params{"owners": owners, "events": events, "ids": ids}, columns, next); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// chosenConversions is the FROM and WHERE of a query.
func chosenConversions(query store.ConversionQuery, moves handovers) (clause string, p params) {
	clause = countedConversions + ` AND minute >= {from:Int64} AND minute < {to:Int64}`
	p = params{"from": int64(query.From), "to": int64(query.To)}
	equal := func(column, value string) {
		clause += ` AND ` + column + ` = {` + column + `:String}`
		p[column] = value
	}
	for _, id := range store.ConversionDimensions {
		if query.Filter[id] != "" {
			equal(dimension.Table[id].Name, query.Filter[id])
		}
	}
	among := query.Among
	if among == nil {
		equal("domain", query.Key.Domain)
		equal("code", query.Key.Code)
		return clause, p
	}
	owned := `NOT endsWith(owner, {load_suffix:String})`
	p["load_suffix"] = access.LoadOwnerSuffix
	if among.Owner != "" {
		owned = `owner = {owner:String}`
		p["owner"] = among.Owner
	}
	reported := owned
	if moves.happened() {
		reported = ownedAfterHandovers
	}
	clause += ` AND ` + reported
	if among.Domain != nil {
		equal("domain", *among.Domain)
	}
	if among.Term != "" {
		// The condition on the domain saves an owner without conversions the search.
		clause += ` AND (domain, code) IN (SELECT domain, code FROM db.listing FINAL WHERE search LIKE {term:String}
			AND domain IN (SELECT domain FROM db.conversions WHERE ` + reported + `) AND ` + owned + `)`
		p["term"] = containing(among.Term)
	}
	return clause, p
}

const (
	countedConversions = ` FROM db.conversions FINAL WHERE NOT superseded`
	conversionSums     = `event, currency, count(), toFloat64(sum(toInt128(amount)))`
)

// SumConversions implements store.Conversions.
func (s *Store) SumConversions(ctx context.Context, query store.ConversionQuery, visit func(store.ConversionSum)) error {
	moves, err := s.handoversOf(ctx, query.Among)
	if err != nil {
		return err
	}
	chosen, p := chosenConversions(query, moves)
	var sum store.ConversionSum
	return s.each(ctx, `SELECT `+conversionSums+chosen+` GROUP BY event, currency ORDER BY event`,
		p, []any{&sum.Event, &sum.Currency, &sum.Count, &sum.Amount}, func() error {
			visit(sum)
			return nil
		})
}

// ConversionsByValue implements store.Conversions.
func (s *Store) ConversionsByValue(ctx context.Context, query store.ConversionQuery, by dimension.ID) (map[string]uint64, error) {
	moves, err := s.handoversOf(ctx, query.Among)
	if err != nil {
		return nil, err
	}
	chosen, p := chosenConversions(query, moves)
	p["limit"] = store.MaxConversionGroups
	counts := map[string]uint64{}
	var value string
	var count uint64
	return counts, s.each(ctx, `SELECT `+dimension.Table[by].Name+`, count()`+chosen+` GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit:UInt32}`,
		p, []any{&value, &count}, func() error {
			counts[value] = count
			return nil
		})
}

// ConversionsByVariant implements store.Conversions.
func (s *Store) ConversionsByVariant(ctx context.Context, key link.Key, from, to clicks.Minute) (groups []store.VariantConversions, err error) {
	chosen, p := chosenConversions(store.ConversionQuery{Key: key, From: from, To: to}, handovers{})
	p["limit"] = store.MaxConversionGroups
	var group store.VariantConversions
	err = s.each(ctx, `SELECT variant, event, count(), uniqExact(click)`+chosen+` GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT {limit:UInt32}`,
		p, []any{&group.Variant, &group.Event, &group.Count, &group.Clicks}, func() error {
			groups = append(groups, group)
			return nil
		})
	return groups, err
}

// LinkConversions implements store.Catalogue.
func (s *Store) LinkConversions(ctx context.Context, domain string, codes []string, visit func(string, store.ConversionSum)) error {
	var code string
	var sum store.ConversionSum
	return s.each(ctx, `SELECT code, `+conversionSums+countedConversions+` AND domain = {domain:String} AND code IN {codes:Array(String)}
		GROUP BY code, event, currency ORDER BY code, event`,
		params{"domain": domain, "codes": codes}, []any{&code, &sum.Event, &sum.Currency, &sum.Count, &sum.Amount}, func() error {
			visit(code, sum)
			return nil
		})
}

// EachConversion implements store.Conversions.
func (s *Store) EachConversion(ctx context.Context, visit func(*pb.Conversion) error) error {
	columns, next := store.ScanConversions(visit)
	return s.scan(ctx, `SELECT `+store.ConversionColumns+countedConversions, nil, columns, next)
}
