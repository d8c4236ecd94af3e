package check

import (
	"errors"
	"fmt"
	"slices"
)

// Converged holds if all regions ended with the same links, histories and counts, and each one's
// catalogue and edge show the last event.
func Converged(h *History) (violations []error) {
	home := h.Final[h.AliasHome]
	if len(home) == 0 {
		return []error{errors.New("there is no final state")}
	}
	for region, links := range h.Final {
		if len(links) != len(home) {
			violations = append(violations, fmt.Errorf("%s has %d links, and %s has %d", region, len(links), h.AliasHome, len(home)))
		}
		for code, link := range links {
			if err := link.differs(home[code]); err != nil {
				violations = append(violations, fmt.Errorf("%q in %s: %w", code, region, err))
			}
		}
	}
	return violations
}

func (l Link) differs(atHome Link) error {
	if len(l.Events) == 0 || !slices.Equal(l.Events, atHome.Events) {
		return fmt.Errorf("its history is %v, against %v", l.Events, atHome.Events)
	}
	switch last := l.Events[len(l.Events)-1].State; {
	case l.Listed != last:
		return fmt.Errorf("it is listed as %v, not %v", l.Listed, last)
	case !last.answers(l.Status, l.Location):
		return fmt.Errorf("the edge answers %d %s, not %v", l.Status, l.Location, last)
	case l.Clicks != atHome.Clicks:
		return fmt.Errorf("it has %d clicks, against %d", l.Clicks, atHome.Clicks)
	}
	return nil
}
