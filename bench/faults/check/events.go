package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Notice is an event as a webhook's receiver or a reader of the feed got it.
type Notice struct {
	ID, Type, Code string
	// Version and URL are a change's, and Clicks is a count's.
	Version uint64 `json:",omitempty"`
	URL     string `json:",omitempty"`
	Clicks  uint64 `json:",omitempty"`
}

// noticeTypes has the type of event for each kind of change.
var noticeTypes = map[Kind]string{Create: "link.created", Edit: "link.updated", Delete: "link.deleted", Restore: "link.restored"}

// EventsLeave holds if each follower, taking each id once, got every link's history in order and clicks that add up to its stats.
func EventsLeave(h *History) (violations []error) {
	if len(h.Followers) == 0 {
		return []error{errors.New("nobody followed the events")}
	}
	for _, follower := range slices.Sorted(maps.Keys(h.Followers)) {
		for _, violation := range compareNotices(h.Followers[follower], h.Final[h.AliasHome]) {
			violations = append(violations, fmt.Errorf("%s %w", follower, violation))
		}
	}
	return violations
}

func compareNotices(notices []Notice, links map[string]Link) (violations []error) {
	seen, changes, clicks := map[string]Notice{}, map[string][]Notice{}, map[string]uint64{}
	for _, notice := range notices {
		first, repeated := seen[notice.ID]
		_, exists := links[notice.Code]
		switch {
		case repeated && first != notice:
			violations = append(violations, fmt.Errorf("got two events under one id: %+v and %+v", first, notice))
		case repeated:
		case !exists:
			violations = append(violations, fmt.Errorf("got an event of no link: %+v", notice))
		case notice.Version > 0:
			changes[notice.Code] = append(changes[notice.Code], notice)
		default:
			clicks[notice.Code] += notice.Clicks
		}
		seen[notice.ID] = notice
	}
	tells := func(n Notice, e Event) bool {
		return n.Type == noticeTypes[e.Kind] && n.Version == e.Version && n.URL == e.URL
	}
	for code, link := range links {
		if !slices.EqualFunc(changes[code], link.Events, tells) {
			violations = append(violations, fmt.Errorf("got %+v of %q, whose history is %+v", changes[code], code, link.Events))
		}
		if clicks[code] != link.Clicks {
			violations = append(violations, fmt.Errorf("got %d clicks of %q, whose stats have %d", clicks[code], code, link.Clicks))
		}
	}
	return violations
}
