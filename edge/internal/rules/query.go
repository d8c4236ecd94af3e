package rules

import "waypost/edge/internal/forward"

// usualConditions is more than a writer lets one link's rules have.
const usualConditions = 512

// queryConditions numbers the parameters that a link's rules ask for. A visit's query is then read once
// for all of them: read for each, a long one would take a tenth of a second.
type queryConditions struct {
	// numbers is by name and then by value, where "" stands for any.
	numbers map[string]map[string]int
	count   int
}

func (q *queryConditions) add(name, value string) (number int) {
	if q.numbers == nil {
		q.numbers = map[string]map[string]int{}
	}
	if q.numbers[name] == nil {
		q.numbers[name] = map[string]int{}
	}
	if _, known := q.numbers[name][value]; !known {
		q.numbers[name][value] = q.count
		q.count++
	}
	return q.numbers[name][value]
}

// appendMet appends to an empty slice whether the query meets each condition.
func (q *queryConditions) appendMet(met []bool, query []byte) []bool {
	for range q.count {
		met = append(met, false)
	}
	var scratch [256]byte
	for name, value, rest := forward.NextParameter(query); name != nil; name, value, rest = forward.NextParameter(rest) {
		values := q.numbers[string(forward.AppendDecoded(scratch[:0], name))]
		if values == nil {
			continue
		}
		if number, wanted := values[""]; wanted {
			met[number] = true
		}
		if number, wanted := values[string(forward.AppendDecoded(scratch[:0], value))]; wanted {
			met[number] = true
		}
	}
	return met
}
