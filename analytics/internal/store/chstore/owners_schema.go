package chstore

var (
	// Of two rows with one step, one that was computed from the links' buckets replaces a roll-up's.
	ownerBucketsTable = table{
		name: "owner_buckets",
		columns: `domain LowCardinality(String), owner String, width Int64, start Int64, source UInt64, step UInt64,
			clicks UInt64, bots UInt64, visitors String, shares String, leaders String, revision Int64,
			version UInt128 MATERIALIZED bitShiftLeft(toUInt128(step), 64) + toUInt128(revision)`,
		version:  "version",
		layout:   `PARTITION BY (width, intDiv(start, if(width = 1, 1440, 46080))) ORDER BY (owner, domain, width, start, source)`,
		settings: smallGranules,
	}
	ownerRebuildsTable = table{name: "owner_rebuilds", columns: `partition String, gaps UInt64`, version: "gaps", layout: `ORDER BY partition`}
)

// addOwners leaves the new tables empty. Maintain fills them.
func addOwners(t *target) []string {
	const addOwner = ` ADD COLUMN IF NOT EXISTS owner LowCardinality(String)`
	return []string{
		`ALTER TABLE db.pending` + t.onCluster() + addOwner,
		`ALTER TABLE db.buckets` + t.onCluster() + addOwner,
		t.create(ownerBucketsTable), t.create(ownerRebuildsTable),
	}
}
