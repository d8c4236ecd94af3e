package clicks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxShareValues bounds a dimension's values in memory; visitors choose them.
const maxShareValues = 50_000

// Shares sums detail by each dimension on its own. Its size follows the number
// of values, where detail's follows the number of their combinations.
type Shares [DimensionCount]map[string]Weight

// Add counts weight towards one value.
func (s *Shares) Add(dimension Dimension, value string, weight Weight) {
	if s[dimension] == nil {
		s[dimension] = map[string]Weight{}
	}
	values := s[dimension]
	held, known := values[value]
	if !known && len(values) >= maxShareValues {
		value, held = Other, values[Other]
	}
	values[value] = held.Plus(weight)
}

// AddDetail counts a row in every dimension.
func (s *Shares) AddDetail(detail *Detail) {
	for dimension := range DimensionCount {
		s.Add(dimension, detail.Values[dimension], detail.Weight)
	}
}

// Merge adds all of other.
func (s *Shares) Merge(other *Shares) {
	for dimension := range DimensionCount {
		for value, weight := range other[dimension] {
			s.Add(dimension, value, weight)
		}
	}
}

// Total is the weight of all the detail, which every dimension holds once.
func (s *Shares) Total() Weight {
	var total Weight
	for _, value := range slices.Sorted(maps.Keys(s[Region])) {
		total = total.Plus(s[Region][value])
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
