package check

import (
	"errors"
	"fmt"
)

// What each region's random traffic must achieve for each step.
const (
	ChangesPerStep   = 3
	RedirectsPerStep = 20
)

// EnoughTraffic holds if so much succeeded that the other checks mean something: a system that
// refuses everything would pass them all.
func EnoughTraffic(h *History) (violations []error) {
	if h.Steps == 0 || len(h.Final) == 0 {
		return []error{errors.New("the run has no fault or no final state")}
	}
	changes, redirects, kinds := map[string]int{}, map[string]int{}, map[Kind]bool{}
	for _, op := range h.Ops {
		switch {
		case op.Probe:
		case op.Acknowledged():
			changes[op.Region]++
			kinds[op.Kind] = true
		case op.Redirected():
			redirects[op.Region]++
		}
	}
	for region := range h.Final {
		if changes[region] < ChangesPerStep*h.Steps || redirects[region] < RedirectsPerStep*h.Steps {
			violations = append(violations, fmt.Errorf("%s made only %d changes and %d redirects in %d steps", region, changes[region], redirects[region], h.Steps))
		}
	}
	for _, kind := range []Kind{Create, Edit, Delete, Restore} {
		if !kinds[kind] {
			violations = append(violations, fmt.Errorf("no link was %s", kind))
		}
	}
	return violations
}
