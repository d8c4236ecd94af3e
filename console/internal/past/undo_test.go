package past

import (
	"strconv"
	"strings"
	"testing"
	"time"

	pb "waypost/proto"
)

// historyOf makes a version each hour. "a" is a change by a, and "m:a:2" is m undoing a's changes back to version 2.
func historyOf(authors string) *versions {
	v := newLink()
	for i, author := range strings.Fields(authors) {
		if i > 0 {
			v.retitle(1)
		}
		parts := strings.Split(author, ":")
		v.current().Actor = &pb.Actor{KeyId: parts[0]}
		if len(parts) > 1 {
			backTo, _ := strconv.ParseUint(parts[2], 10, 64)
			v.current().Actor.Undoing = &pb.Undoing{ActorId: parts[1], BackTo: backTo}
		}
	}
	return v
}

func TestTraceOfAnActor(t *testing.T) {
	for name, c := range map[string]struct {
		authors      string
		sinceVersion int
		// The versions of First, Before and Other.
		want [3]uint64
	}{
		"created":                       {"a a", 1, [3]uint64{1, 0, 0}},
		"edited after a colleague":      {"m m a a", 1, [3]uint64{3, 2, 0}},
		"its own earlier changes stay":  {"a a a", 3, [3]uint64{3, 2, 0}},
		"nothing since":                 {"m a", 3, [3]uint64{}},
		"a colleague afterwards":        {"m a m m", 1, [3]uint64{2, 1, 4}},
		"a colleague in between":        {"m a m a", 1, [3]uint64{2, 1, 3}},
		"undone":                        {"m a a m:a:1", 1, [3]uint64{}},
		"undone by itself":              {"m a a:a:1", 1, [3]uint64{}},
		"undone, and then edited":       {"m a m:a:1 m", 1, [3]uint64{}},
		"at it again":                   {"m a m:a:1 m a", 1, [3]uint64{5, 4, 0}},
		"undone from a later time":      {"m a a m:a:2", 1, [3]uint64{2, 1, 0}},
		"undone from an earlier time":   {"m a a m:a:1", 3, [3]uint64{}},
		"an accomplice has been undone": {"m a b m:b:2", 1, [3]uint64{2, 1, 0}},
		"it undid a colleague":          {"m m a:m:1", 1, [3]uint64{3, 2, 0}},
		"halfway through an undo":       {"m a m:a:2", 1, [3]uint64{2, 1, 0}},
		"more than stats would read":    {"m" + strings.Repeat(" a", 2*maxVersions), 1, [3]uint64{2, 1, 0}},
	} {
		v := historyOf(c.authors)
		trace, err := TraceOf(t.Context(), v, v.current(), "a", created.Add(time.Duration(c.sinceVersion-1)*time.Hour))
		got := [3]uint64{trace.First.GetVersion(), trace.Before.GetVersion(), trace.Other.GetVersion()}
		if err != nil || got != c.want {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}
