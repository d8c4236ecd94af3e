package check

import (
	"fmt"
	"slices"
)

// Tally counts a link's visits by whether they must, or only may, appear in its stats.
type Tally struct {
	// Answered were redirected, and AtRisk of these by an edge that was killed before it could flush them.
	Answered, AtRisk uint64
	// Unknown reached an edge, whose answer never came.
	Unknown uint64
}

// Tallies counts the visits by code.
func (h *History) Tallies() map[string]Tally {
	tallies := map[string]Tally{}
	for _, op := range h.Ops {
		tally := tallies[op.Code]
		switch {
		case op.Redirected():
			tally.Answered++
			if slices.ContainsFunc(h.Unflushed, func(s Span) bool { return s.overlaps(op) }) {
				tally.AtRisk++
			}
		case op.Kind == Visit && op.Status == Unknown:
			tally.Unknown++
		default:
			continue
		}
		tallies[op.Code] = tally
	}
	return tallies
}

// Clicks holds if each link's count, in each region, is at most what may have been redirected, and
// falls short only by what a killed edge had not flushed.
func Clicks(h *History) (violations []error) {
	tallies := h.Tallies()
	for region, links := range h.Final {
		for code, link := range links {
			if t := tallies[code]; link.Clicks > t.Answered+t.Unknown || link.Clicks < t.Answered-t.AtRisk {
				violations = append(violations, fmt.Errorf("%s counts %d clicks of %q, whose visits were %+v", region, link.Clicks, code, t))
			}
		}
	}
	return violations
}
