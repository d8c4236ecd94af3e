package clicks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"waypost/internal/domain/dimension"
)

// Visitors choose some values, so those in memory are bounded.
const (
	maxShareValues = 50_000 // of one dimension
	// Past maxShareBytes in all, Compact keeps the compactValues heaviest of each dimension.
	maxShareBytes = 8 << 20
	compactValues = 2000
	entryBytes    = 64
)

// Shares holds the weight of each value of each dimension, which is all that a breakdown without
// a filter needs. It is far smaller than detail, which has a row for each combination of values.
type Shares [dimension.Count]map[string]Weight

// Add counts weight towards one value.
func (s *Shares) Add(id dimension.ID, value string, weight Weight) {
	if s[id] == nil {
		s[id] = map[string]Weight{}
	}
	values := s[id]
	held, known := values[value]
	if !known && len(values) >= maxShareValues {
		value = Other
		held = values[Other]
	}
	values[value] = held.Plus(weight)
}

// AddDetail counts a row in every dimension.
func (s *Shares) AddDetail(detail *Detail) {
	for id := range dimension.Count {
		s.Add(id, detail.Values[id], detail.Weight)
	}
}

// Total is the weight of all the detail. Every dimension adds up to it, so one is enough.
func (s *Shares) Total() Weight {
	var total Weight
	for _, value := range slices.Sorted(maps.Keys(s[dimension.Region])) {
		total = total.Plus(s[dimension.Region][value])
	}
	return total
}

// Compact bounds the memory that the shares hold. It copies each value, because a decoded one
// keeps its whole blob alive.
func (s *Shares) Compact() {
	size := 0
	for _, values := range s {
		for value := range values {
			size += entryBytes + len(value)
		}
	}
	if size > maxShareBytes {
		s.Trim(compactValues)
	}
	for id, values := range s {
		s[id] = make(map[string]Weight, len(values))
		for value, weight := range values {
			s[id][strings.Clone(value)] = weight
		}
	}
}

// Trim keeps each dimension's heaviest values and folds the rest into Other.
func (s *Shares) Trim(keep int) {
	for _, values := range s {
		if len(values) <= keep {
			continue
		}
		type share struct {
			value string
			sum   float64
		}
		ranked := make([]share, 0, len(values))
		for value, weight := range values {
			if value != Other && value != Unknown {
				ranked = append(ranked, share{value, weight.Sum})
			}
		}
		slices.SortFunc(ranked, func(a, b share) int {
			return cmp.Or(cmp.Compare(b.sum, a.sum), strings.Compare(a.value, b.value))
		})
		for _, light := range ranked[min(keep, len(ranked)):] {
			values[Other] = values[Other].Plus(values[light.value])
			delete(values, light.value)
		}
	}
}
