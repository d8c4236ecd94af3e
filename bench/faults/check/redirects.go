package check

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// provisionalFor is how long a "not found" can outlast a cut: a second in the cache, and another for its lookup.
const provisionalFor = 2 * time.Second

// TrueRedirects holds if each visit saw a version that is in its link's final history, and that had been asked for by then.
func TrueRedirects(h *History) (violations []error) {
	changes := h.changes()
	for _, visit := range h.Ops {
		if visit.Kind != Visit || slices.Contains([]int{Unknown, http.StatusNotFound, http.StatusServiceUnavailable}, visit.Status) {
			continue
		}
		explains := func(e Event) bool {
			return e.answers(visit.Status, visit.URL) &&
				slices.ContainsFunc(changes[visit.Code], func(o Op) bool { return o.Call <= visit.Return && e.causedBy(o) })
		}
		if !slices.ContainsFunc(h.Final[h.AliasHome][visit.Code].Events, explains) {
			violations = append(violations, fmt.Errorf("the link had never been so: %v", visit))
		}
	}
	return violations
}

// answers reports whether a visitor gets this answer from a link in this state.
func (s State) answers(status int, location string) bool {
	if s.Deleted {
		return status == http.StatusGone
	}
	return status == http.StatusFound && location == s.URL
}

// NoWrong404 holds if no visit missed a link whose creation had been acknowledged. The one exception
// is a code that is not minted, in a region that is out of touch with its home and has never served it.
func NoWrong404(h *History) (violations []error) {
	type place struct{ region, code string }
	created, served := map[string]Op{}, map[place]time.Duration{}
	for _, op := range h.Ops {
		if op.Kind == Create && op.Acknowledged() {
			created[op.Code] = op
		}
		if first, ok := served[place{op.Region, op.Code}]; op.Redirected() && (!ok || op.Return < first) {
			served[place{op.Region, op.Code}] = op.Return
		}
	}
	for _, visit := range h.Ops {
		create, exists := created[visit.Code]
		if visit.Kind != Visit || visit.Status != http.StatusNotFound || !exists || visit.Call < create.Return {
			continue
		}
		first, known := served[place{visit.Region, visit.Code}]
		servedBefore := known && first < visit.Call
		apart := slices.ContainsFunc(h.Apart, func(s Span) bool {
			s.To += provisionalFor
			return s.overlaps(visit)
		})
		if create.Minted || visit.Region == h.AliasHome || servedBefore || !apart {
			violations = append(violations, fmt.Errorf("%v, after %v", visit, create))
		}
	}
	return violations
}
