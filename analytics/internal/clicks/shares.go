package clicks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"waypost/internal/domain/dimension"
)

// maxShareValues bounds a dimension's values in memory; visitors choose them.
const maxShareValues = 50_000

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
