package chstore

// table is a CREATE TABLE without what depends on the cluster.
type table struct {
	name, columns string
	version       string // of the rows with one key, the highest is kept; "" keeps any
	layout        string // PARTITION BY and ORDER BY
	settings      string
}

// facts comes before the migrations, which are recorded in it.
var facts = table{
	name:    "facts",
	columns: `name String, value String, at DateTime64(6) DEFAULT now64(6)`,
	layout:  `ORDER BY (name, at, value)`,
}

// A source is an origin's id, or from firstSeed up one part of a seed. Times
// named start are minutes since the Unix epoch.
var (
	marksTable = table{
		name: "marks",
		columns: `origin UInt32, kind String, step UInt64, sequence UInt64, checksum UInt32, as_of Int64,
			ledger String`,
		version: "step", layout: `ORDER BY (origin, kind)`,
		settings: `non_replicated_deduplication_window = 1000, replicated_deduplication_window_seconds = 604800`,
	}
	pendingTable = table{
		name: "pending",
		columns: `domain LowCardinality(String), code String, source UInt64, step UInt64, start Int64,
			clicks UInt64, bots UInt64, visitors String, shares String`,
		layout:   `PARTITION BY (source, intDiv(step, 64)) ORDER BY (domain, code, step, start)`,
		settings: smallGranules,
	}
	bucketsTable = table{
		name: "buckets",
		columns: `domain LowCardinality(String), code String, width Int64, start Int64, source UInt64, step UInt64,
			clicks UInt64, bots UInt64, visitors String, shares String`,
		version:  "step",
		layout:   `PARTITION BY (width, intDiv(start, if(width = 1, 1440, 46080))) ORDER BY (domain, code, width, start, source)`,
		settings: smallGranules,
	}
	detailsTable = table{
		name: "details",
		columns: `domain LowCardinality(String), code String, start Int64, source UInt64, step UInt64,
			n UInt32 CODEC(Delta, LZ4), kept UInt64, weight Float64, variance Float64,
			country LowCardinality(String), referrer String, device LowCardinality(String),
			browser LowCardinality(String), os LowCardinality(String), region LowCardinality(String),
			utm_source String, utm_medium String, utm_campaign String,
			trigger LowCardinality(String), variant LowCardinality(String)`,
		layout: `PARTITION BY intDiv(start, 1440) ORDER BY (domain, code, start, source, step, n)`,
	}
	linksTable = table{
		name:    "links",
		columns: `domain LowCardinality(String), code String, shelf UInt8, event String, ` + rankColumns,
		version: "rank", layout: `ORDER BY (domain, code)`,
		settings: `index_granularity = 128, min_compress_block_size = 16384`,
	}
	listingTable = table{
		name: "listing",
		columns: `domain LowCardinality(String), created Int64, code String, owner LowCardinality(String), shelf UInt8,
			imported UInt64, updated Int64, search String, ` + rankColumns + `,
			INDEX trigrams search TYPE text(tokenizer = ngrams(3)), INDEX updates updated TYPE minmax GRANULARITY 1`,
		version: "rank", layout: `ORDER BY (domain, created, code)`,
		settings: `index_granularity = 2048`,
	}
	placesTable = table{
		name:    "link_places",
		columns: `origin UInt32, sequence UInt64, checksum UInt32, at DateTime64(6) DEFAULT now64(6)`,
		version: "at", layout: `ORDER BY origin`,
	}
)

const (
	// Rows with sketches are large, and are read a few at a time.
	smallGranules = `index_granularity = 2048, index_granularity_bytes = 131072, min_compress_block_size = 16384`
	// rank orders as link.Rank does.
	rankColumns = `rank_claim Int64, rank_order Int64, rank UInt128 MATERIALIZED
		bitShiftLeft(toUInt128(toInt128(9223372036854775807) - rank_claim), 64) + toUInt128(toUInt64(rank_order))`
)

// migrations are only appended to, and never edited, nor are the tables above.
// Every statement must be safe to repeat, also by two processes at once.
// A new dimension needs none: see addDimensionColumns.
var migrations = []func(*target) []string{
	func(t *target) []string {
		return []string{
			t.create(marksTable), t.create(pendingTable), t.create(bucketsTable), t.create(detailsTable),
			t.create(linksTable), t.create(listingTable), t.create(placesTable),
			`INSERT INTO db.facts (name, value) SELECT 'identity', toString(generateUUIDv4())`,
		}
	},
	addConversions,
	addOwners,
	addDigests,
	compressBuckets,
	addHandovers,
}
