package blob

import (
	"slices"
	"sync"

	"waypost/analytics/internal/clicks"
)

// unhashed is how many values are found by comparing. Most dimensions have no more.
const unhashed = 6

var sumsPool = sync.Pool{New: func() any { return &valueSums{places: map[string]int{}} }}

// valueSums adds up the weight of each value of one dimension.
type valueSums struct {
	values  []string
	weights []clicks.Weight
	places  map[string]int // of the values past the unhashed
}

func (s *valueSums) add(value string, weight clicks.Weight) {
	at := slices.Index(s.values[:min(len(s.values), unhashed)], value)
	if at < 0 {
		var known bool
		if at, known = s.places[value]; !known {
			if at = len(s.values); at >= unhashed {
				s.places[value] = at
			}
			s.values, s.weights = append(s.values, value), append(s.weights, clicks.Weight{})
		}
	}
	s.weights[at] = s.weights[at].Plus(weight)
}

func (s *valueSums) reset() {
	clear(s.places)
	clear(s.values)
	s.values, s.weights = s.values[:0], s.weights[:0]
}
