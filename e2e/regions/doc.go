// Package regions tests several regions together, as real processes 40 ms apart. Its tests need
// a build tag: "slow" for the embedded stores, or "servers" for Cassandra, ClickHouse and minute-long cuts.
package regions
