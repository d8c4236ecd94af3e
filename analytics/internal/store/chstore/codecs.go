package chstore

// compressBuckets changes no value, and applies to parts as they are written or merged.
func compressBuckets(t *target) (statements []string) {
	for _, of := range []*level{ofLinks, ofOwners} {
		alter := `ALTER TABLE db.` + of.table + t.onCluster()
		statements = append(statements, alter+` MODIFY COLUMN start CODEC(Delta, ZSTD),
			MODIFY COLUMN step CODEC(Delta, ZSTD), MODIFY COLUMN clicks CODEC(T64, ZSTD), MODIFY COLUMN bots CODEC(T64, ZSTD),
			MODIFY COLUMN source CODEC(ZSTD), MODIFY COLUMN width CODEC(ZSTD),
			MODIFY COLUMN visitors CODEC(ZSTD), MODIFY COLUMN shares CODEC(ZSTD)`)
	}
	return append(statements, `ALTER TABLE db.owner_buckets`+t.onCluster()+` MODIFY COLUMN leaders CODEC(ZSTD)`)
}
