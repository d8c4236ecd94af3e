package cassandrastore

import (
	"cmp"
	"slices"

	"github.com/twmb/murmur3"

	"waypost/internal/views/linkstore"
)

// inRingOrder sorts a copy of the rows by Cassandra's token. A batch then goes to few replicas, and
// they insert its rows side by side. Only speed depends on it: Cassandra's hash differs for some keys that are not ASCII.
func inRingOrder(rows []linkstore.Row) []linkstore.Row {
	type placed struct {
		token int64
		index int
	}
	ring := make([]placed, len(rows))
	for i, row := range rows {
		token, _ := murmur3.StringSum128(row.Key)
		ring[i] = placed{int64(token), i}
	}
	slices.SortFunc(ring, func(a, b placed) int { return cmp.Compare(a.token, b.token) })
	sorted := make([]linkstore.Row, len(rows))
	for i, place := range ring {
		sorted[i] = rows[place.index]
	}
	return sorted
}
