package blob

import (
	"slices"
	"sync"

	"waypost/analytics/internal/clicks"
)

// The first unhashed values are found by a linear search, which beats a map. Most dimensions have no more.
const unhashed = 6

var sumsPool = sync.Pool{New: func() any { return &valueSums{places: map[string]int{}} }}

// valueSums adds up the weight of each value of one dimension.
type valueSums struct {
	values  []string
	weights []clicks.Weight
	places  map[string]int // of the values past the unhashed
}

func (s *valueSums) add(value string, weight clicks.Weight) {
	at := s.placeOf(value)
	s.weights[at] = s.weights[at].Plus(weight)
}

// placeOf gives a value's index, and adds the value if it is new.
func (s *valueSums) placeOf(value string) int {
	if at := slices.Index(s.values[:min(len(s.values), unhashed)], value); at >= 0 {
		return at
	}
	if at, known := s.places[value]; known {
		return at
	}
	at := len(s.values)
	if at >= unhashed {
		s.places[value] = at
	}
	s.values = append(s.values, value)
	s.weights = append(s.weights, clicks.Weight{})
	return at
}

func (s *valueSums) reset() {
	clear(s.places)
	clear(s.values)
	s.values, s.weights = s.values[:0], s.weights[:0]
}
