// Package regions tests several regions together, as real processes 40 ms apart. The build tag
// "servers" gives each one Cassandra and ClickHouse, and makes the long cuts last a minute.
package regions
