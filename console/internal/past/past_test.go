package past

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

var created = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// versions is a link's history in memory.
type versions struct {
	events []*pb.LinkEvent
	read   int
	err    error
}

func newLink(rules ...*pb.Rule) *versions {
	return &versions{events: []*pb.LinkEvent{{Version: 1, At: timestamppb.New(created), Settings: &pb.LinkSettings{Rules: rules}}}}
}

func (v *versions) History(_ context.Context, current *pb.LinkEvent, after uint64, limit int) (events []*pb.LinkEvent, err error) {
	size := 0
	for _, event := range v.events[after:current.GetVersion()] {
		if len(events) == limit || size >= linkstore.RangeBytes {
			break
		}
		events = append(events, event)
		size += proto.Size(event)
	}
	v.read += len(events)
	return events, v.err
}

func (v *versions) current() *pb.LinkEvent { return v.events[len(v.events)-1] }

func (v *versions) edit(after time.Duration, change func(*pb.LinkSettings)) *versions {
	next := proto.CloneOf(v.current())
	next.Version++
	next.Change = pb.Change_CHANGE_EDITED
	next.At = timestamppb.New(next.GetAt().AsTime().Add(after))
	change(next.GetSettings())
	v.events = append(v.events, next)
	return v
}

// retitle makes an edit each hour.
func (v *versions) retitle(times int) *versions {
	for range times {
		v.edit(time.Hour, func(s *pb.LinkSettings) { s.Title = fmt.Sprint(len(v.events)) })
	}
	return v
}

func (v *versions) setRules(after time.Duration, rules ...*pb.Rule) *versions {
	return v.edit(after, func(s *pb.LinkSettings) { s.Rules = rules })
}

func splitOf(rule string, weight uint32, names ...string) *pb.Rule {
	split := &pb.Rule{Name: rule}
	for _, name := range names {
		split.Split = append(split.Split, &pb.Variant{Name: name, Weight: weight})
	}
	return split
}

func hours(n int) time.Time { return created.Add(time.Duration(n) * time.Hour) }

func TestASplitStartsAtItsLastChange(t *testing.T) {
	ab, heavier, other := splitOf("r", 1, "a", "b"), splitOf("r", 2, "a", "b"), splitOf("s", 1, "c", "d")
	moved := proto.CloneOf(ab)
	moved.Split[0].LongUrl = "https://example.org/new"
	unreadable := newLink(ab).retitle(3)
	unreadable.err = errors.New("the store is away")
	huge := func(s *pb.LinkSettings) { s.LongUrl = strings.Repeat("x", linkstore.RangeBytes/2) }
	small := func(s *pb.LinkSettings) { s.LongUrl = "" }
	for name, c := range map[string]struct {
		link *versions
		want Start
	}{
		"never edited":       {newLink(ab), Start{created, false, true}},
		"many titles":        {newLink(ab).retitle(1500), Start{created, false, true}},
		"added later":        {newLink().retitle(1).setRules(time.Hour, ab).retitle(20), Start{hours(2), false, true}},
		"a new weight":       {newLink(ab).setRules(time.Hour, heavier).retitle(1), Start{hours(1), true, true}},
		"a new destination":  {newLink(ab).setRules(time.Hour, moved), Start{hours(1), true, true}},
		"changed and back":   {newLink(ab).setRules(time.Hour, moved).setRules(time.Hour, ab), Start{hours(2), true, true}},
		"tracked later":      {newLink(ab).edit(time.Hour, func(s *pb.LinkSettings) { s.TrackConversions = true }), Start{hours(1), true, true}},
		"another split":      {newLink(ab).setRules(time.Hour, ab, other), Start{created, false, true}},
		"gone for a moment":  {newLink(ab).setRules(time.Minute).setRules(time.Minute, ab), Start{created.Add(2 * time.Minute), true, true}},
		"gone for an hour":   {newLink(ab).setRules(time.Hour).setRules(time.Hour, ab), Start{hours(2), false, true}},
		"large versions":     {newLink(ab).edit(0, huge).retitle(3).edit(0, small), Start{created, false, true}},
		"an unreadable past": {unreadable, Start{hours(3), true, false}},
	} {
		current := c.link.current()
		if got := Starts(t.Context(), c.link, current, current.GetSettings().GetRules())[0]; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAHugeHistoryIsReadOnlyInPart(t *testing.T) {
	link := newLink(splitOf("r", 1, "a", "b")).retitle(10_000)
	start := Starts(t.Context(), link, link.current(), link.current().GetSettings().GetRules())[0]
	if start.Found || !start.At.Before(hours(10_000-maxVersions+1)) || link.read > maxVersions+largestPage {
		t.Errorf("got %+v from %d versions", start, link.read)
	}
	link.read = 0
	edits, whole := Edits(t.Context(), link, link.current(), hours(10), hours(5000))
	if whole || len(edits) != maxEdits || edits[maxEdits-1].At != hours(4999) || link.read > 2*maxEdits {
		t.Errorf("%d edits from %d versions; whole is %t", len(edits), link.read, whole)
	}
}

func TestEditsWithinARange(t *testing.T) {
	link := newLink(splitOf("r", 1, "a", "b")).retitle(2).edit(time.Hour, func(s *pb.LinkSettings) {
		s.Utm = &pb.Utm{Source: "mail", Medium: "email"}
		s.Rules = []*pb.Rule{splitOf("r", 2, "a", "b")}
	})
	for _, c := range []struct {
		from, to int
		want     string
	}{
		{-1, 9, "2 edited [title];3 edited [title];4 edited [utm rules];"},
		{1, 3, "2 edited [title];3 edited [title];"},
		{2, 3, "3 edited [title];"},
		{-2, -1, ""},
		{0, 1, ""},
		{4, 9, ""},
	} {
		edits, whole := Edits(t.Context(), link, link.current(), hours(c.from), hours(c.to))
		var got strings.Builder
		for _, edit := range edits {
			fmt.Fprintf(&got, "%d %s %v;", edit.Version, edit.Change, edit.Fields)
		}
		if got.String() != c.want || !whole {
			t.Errorf("from hour %d to %d: got %q; whole is %t", c.from, c.to, &got, whole)
		}
	}
	link.err = errors.New("the store is away")
	if edits, whole := Edits(t.Context(), link, link.current(), hours(0), hours(9)); whole || edits != nil {
		t.Errorf("without a history: got %v; whole is %t", edits, whole)
	}
}
