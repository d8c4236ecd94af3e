package linkview_test

import (
	"slices"
	"strings"
	"testing"

	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

func TestHistoryIsCutByBytesAndSkipsNothing(t *testing.T) {
	f, event := newFixture(t), testmesh.Alias("a", "https://example.org/"+strings.Repeat("x", linkstore.RangeBytes*2/5))
	for version := 1; version <= 7; version++ {
		position := f.region.Append(t, event)
		if version <= 5 { // The rest are only in the tail.
			f.project(event, position)
		}
		event = testmesh.Next(event, func(*pb.LinkEvent) {})
	}
	current, err := f.start(0).resolve("a")
	if err != nil {
		t.Fatal(err)
	}
	for after, want := range map[uint64][]uint64{0: {1, 2, 3}, 3: {4, 5, 6}, 6: {7}} {
		events, err := f.view.History(t.Context(), current, after, 100)
		var got []uint64
		for _, event := range events {
			got = append(got, event.GetVersion())
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("after %d: got %v, %v; want %v", after, got, err, want)
		}
	}
}
