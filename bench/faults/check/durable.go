package check

import (
	"fmt"
	"slices"
)

// Durable holds if every region has each acknowledged change, at the version that its answer named.
func Durable(h *History) (violations []error) {
	for _, op := range h.Ops {
		for region, links := range h.Final {
			stored := func(e Event) bool { return e.Version == op.Version && e.causedBy(op) }
			if op.Acknowledged() && !slices.ContainsFunc(links[op.Code].Events, stored) {
				violations = append(violations, fmt.Errorf("%s has lost: %v", region, op))
			}
		}
	}
	return violations
}
