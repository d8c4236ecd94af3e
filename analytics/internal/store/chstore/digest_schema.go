package chstore

import (
	"fmt"
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

// A digest is one day of the table details, without duplicates, summed in several shapes and sorted
// for filters. It has the rows of each owner in each domain, under the code "", and again those of each busy link.
var (
	// digestsTable lists the finished digests: under the code "", and under each busy link.
	digestsTable = table{
		name: "digests",
		columns: `domain LowCardinality(String), code String, day UInt32, id UInt64, stamp String, ownerless Bool,
			detail_rows UInt64, steps Array(UInt64)`,
		layout: `ORDER BY (domain, code, day, id)`,
	}
	// Each part that a statement reads costs it a millisecond, so all shapes but the first share a partition with other days.
	// Sorting by band, a hash of the referrer, before country lets a filter on either of them skip most rows.
	// excess is the weight less kept, which without sampling is 0 and takes no space.
	digestRowsTable = table{
		name: "digest_rows",
		columns: `day UInt32 CODEC(ZSTD), id UInt64 CODEC(ZSTD), stamp LowCardinality(String) CODEC(ZSTD), shape UInt8,
			code LowCardinality(String), owner LowCardinality(String), domain LowCardinality(String), band UInt8 CODEC(ZSTD),
			country LowCardinality(String) CODEC(ZSTD), referrer LowCardinality(String) CODEC(ZSTD),
			traits LowCardinality(String) CODEC(ZSTD), texts LowCardinality(String) CODEC(ZSTD),
			start UInt32 CODEC(ZSTD), link String CODEC(ZSTD), kept UInt64 CODEC(T64, ZSTD), excess Float64, variance Float64`,
		layout: `PARTITION BY if(shape = 0, id, intDiv(day, 8)) PRIMARY KEY (shape, code, owner, domain, band, country)
			ORDER BY (shape, code, owner, domain, band, country, id, referrer, traits, texts, start, link)`,
		settings: `index_granularity = 1024, min_compress_block_size = 16384, min_bytes_for_wide_part = 1048576`,
	}
)

// addDigests is a migration. The owner is "" in the rows of seeds and of earlier builds.
func addDigests(t *target) []string {
	return []string{
		fmt.Sprintf("ALTER TABLE `%s`.details%s ADD COLUMN IF NOT EXISTS owner LowCardinality(String)", t.database, t.onCluster()),
		t.create(digestsTable), t.create(digestRowsTable),
	}
}

// facet is a column of digest_rows that a row either has a value of, or is summed over.
type facet string

// The first four hold dimensions, as in "&device=mobile&os=iOS&". Packing them makes a query read and
// group four columns rather than one for each dimension, and lets a new dimension in without a migration.
const (
	countryFacet  facet = "country"
	referrerFacet facet = "referrer"
	traitsFacet   facet = "traits" // the dimensions with a few values each
	textsFacet    facet = "texts"  // the other dimensions that visitors can choose
	linkFacet     facet = "link"   // see packedLink
	startFacet    facet = "start"  // Every row has one, rounded down to its shape's width.
)

var dimensionFacets = []facet{countryFacet, referrerFacet, traitsFacet, textsFacet}

// packedLink sorts as (domain, code) does, and is faster to group by.
const packedLink = `concat(domain, ' ', code)`

func facetOf(id dimension.ID) facet {
	switch {
	case id == dimension.Country:
		return countryFacet
	case id == dimension.Referrer:
		return referrerFacet
	case dimension.Table[id].FreeText:
		return textsFacet
	}
	return traitsFacet
}

// pack is the SQL that packs some dimensions, given the SQL for the value of each.
func pack(value func(name string) string, ids ...dimension.ID) string {
	var pieces []string
	for _, id := range ids {
		name := dimension.Table[id].Name
		pieces = append(pieces, fmt.Sprintf(`'&%s=', encodeURLComponent(%s)`, name, value(name)))
	}
	return `concat(` + strings.Join(pieces, ", ") + `, '&')`
}

func bandOf(packedReferrer string) string { return `cityHash64(` + packedReferrer + `) % 8` }

// shape is one way of summing a day. Each accounts for all of the day's weight.
type shape struct {
	width  clicks.Minute
	facets []facet
}

// shapes go from the most rows to the fewest. The common values are mostly traits, such as device=mobile,
// so a filter on those gets a small shape for each part of its answer. A shape's index is stored.
var shapes = []shape{
	{1, []facet{traitsFacet, countryFacet, referrerFacet, textsFacet, linkFacet}},
	{clicks.Day, []facet{traitsFacet, linkFacet}},
	{clicks.Day, []facet{traitsFacet, countryFacet, referrerFacet, textsFacet}},
	{clicks.Day, []facet{traitsFacet, referrerFacet}},
	{clicks.Day, []facet{traitsFacet, countryFacet}},
	{clicks.Quarter, []facet{traitsFacet}},
	{clicks.Day, []facet{traitsFacet, textsFacet}},
}

// smallestShape finds the shape to read for some facets, in buckets of a width.
func smallestShape(width clicks.Minute, facets []facet) int {
	for index, s := range slices.Backward(shapes) {
		lacks := func(f facet) bool { return f != startFacet && !slices.Contains(s.facets, f) }
		if s.width <= width && !slices.ContainsFunc(facets, lacks) {
			return index
		}
	}
	return 0
}
