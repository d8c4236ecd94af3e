package sqlitestore

import (
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

func TestAHandoverRefillsOnlyItsOwnersAndLeavesNoValueBehind(t *testing.T) {
	s := open(t)
	s.limits = tierAll
	put := func(events ...*pb.LinkEvent) { must(t, s.PutLinks(t.Context(), 0, eventlog.Place{}, events)) }
	whole := func(owner string) (whole bool) {
		must(t, s.view(t.Context(), func(t *txn) (err error) {
			whole, err = t.seriesAreWhole(&store.Selection{Owner: owner})
			return err
		}))
		return whole
	}
	menu := storetest.Event("menu", 0)
	put(menu, storetest.Event("old", 1))
	add(t, s, clickOn("old", "ana", epoch, "kept"), clickOn("old", "ana", epoch+period, "kept"), clickOn("menu", "ana", epoch+period, "trace"))
	must(t, s.Maintain(t.Context(), clicks.Horizon{}))

	put(storetest.HandedOver(menu, "bo"))
	if whole("ana") || whole("bo") || !whole("cy") {
		t.Errorf("whole are ana's %t, bo's %t and cy's %t; want only cy's", whole("ana"), whole("bo"), whole("cy"))
	}
	must(t, s.Erase(t.Context(), "", []string{"menu"}))
	if fileHolds(t, s, "trace") {
		t.Error("the former owner's buckets still hold the value")
	}
	must(t, s.Maintain(t.Context(), clicks.Horizon{}))
	for owner, want := range map[string]uint64{"ana": 2, "bo": 1} {
		got := readFigures(t, s, &store.Query{Among: &store.Selection{Owner: owner}, Tallies: clicks.Cover(epoch, epoch+2*period)})
		if got.Clicks != want || !whole(owner) {
			t.Errorf("%s has %d clicks, want %d; whole: %t", owner, got.Clicks, want, whole(owner))
		}
	}
}
