//go:build servers

package chstore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// ownersFigures gives ana's clicks, her breakdowns' clicks and those of her top link.
func (f fixture) ownersFigures(spans []clicks.Span) []uint64 {
	f.Helper()
	var total uint64
	summary, err := f.Read(f.Context(), store.Query{Among: &store.Selection{Owner: "ana"}, Tallies: spans, Detail: spans},
		func(tally clicks.Tally) error { total += tally.Clicks; return nil })
	f.must(err)
	return []uint64{total, summary.All.Kept, uint64(summary.ByLink[menu])}
}

func (f fixture) ownersHold(want uint64, whole bool, when string) {
	f.Helper()
	all, err := f.marks(f.Context())
	f.must(err)
	if all.ownersWhole() != whole {
		f.Errorf("%s: the owners' buckets are whole: %t", when, !whole)
	}
	for _, width := range clicks.Tiers {
		if got := f.ownersFigures(clicks.Cover(at, at+width)); slices.Min(got) != want || slices.Max(got) != want {
			f.Errorf("%s: %d minutes hold %v, want %d throughout", when, width, got, want)
		}
	}
}

// releasedStep counts a click as the first release does, without its owner.
func (f fixture) releasedStep(step uint64, key link.Key) {
	f.Helper()
	row := one[0]
	row.Key, row.Owner = key, ""
	f.must(f.Append(f.Context(), 0, store.Progress{Step: step}, []store.Row{row}))
}

// releasedRollUp fills only the links' buckets, as the first release does.
func (f fixture) releasedRollUp(through uint64) {
	f.Helper()
	_, err := f.rollUpSteps(f.Context(), ofLinks, 0, 0, through)
	f.must(err)
	f.must(f.markStep(f.Context(), 0, through, rolling, rolled))
}

func (f fixture) maintain() {
	f.Helper()
	f.must(f.Maintain(f.Context(), clicks.Horizon{}))
}

// mend goes on until it is done, since one call stops when its time is up.
func (f fixture) mend() {
	f.Helper()
	for range len(clicks.Tiers) {
		f.maintain()
	}
}

func TestOwnersStayRightBesideAnEarlierRelease(t *testing.T) {
	f := newFixture(t)
	f.releasedStep(1, menu)
	f.ownersHold(1, true, "with a pending row that names no owner")
	f.releasedRollUp(1)
	f.ownersHold(1, false, "as the earlier release leaves a store")
	f.step(2)
	f.mend()
	f.ownersHold(2, true, "after the upgrade")

	f.releasedStep(3, menu)
	f.must(f.rollUp(t.Context()))
	f.ownersHold(3, false, "when the earlier release has counted")
	f.step(4)
	f.releasedRollUp(4)
	f.ownersHold(4, false, "when it has rolled up")
	f.mend()
	f.ownersHold(4, true, "after it has stopped")
}

func TestMendingOwnersResumes(t *testing.T) {
	f := newFixture(t)
	f.releasedStep(1, menu)
	f.releasedRollUp(1)
	f.must(f.rollUp(t.Context()))
	var first string
	f.must(f.get(t.Context(), `SELECT _partition_id FROM db.buckets WHERE width = 1440`, nil, &first))
	f.must(f.recomputeOwners(t.Context(), first, everyOwner, params{}))
	f.must(f.insertRow(t.Context(), `owner_rebuilds (partition, gaps)`, first, uint64(1)))
	const revisionOfDays = `SELECT max(revision) FROM db.owner_buckets WHERE width = 1440`
	var before, after int64
	f.must(f.get(t.Context(), revisionOfDays, nil, &before))
	f.ownersHold(1, false, "with one partition done")

	f.mend()
	f.must(f.get(t.Context(), revisionOfDays, nil, &after))
	if after != before {
		t.Error("the finished partition was computed again")
	}
	f.step(2)
	f.maintain()
	f.ownersHold(2, true, "after the rest")
}

func TestMendingOwnersWaitsForTheCatalogueButNotForEver(t *testing.T) {
	f := newFixture(t)
	f.releasedStep(1, menu)
	f.releasedStep(2, link.Key{Code: "late"})
	f.releasedStep(3, link.Key{Code: "lost"})
	f.maintain()
	f.ownersHold(1, false, "while two links are missing")

	late := storetest.Event("late", 1)
	late.Owner = "bo"
	f.must(f.PutLinks(t.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{late}))
	f.missing.Load().since = time.Now().Add(-2 * catalogueWait)
	f.maintain()
	f.ownersHold(1, false, "just after one has arrived")

	f.missing.Load().since = time.Now().Add(-2 * catalogueWait)
	f.mend()
	f.ownersHold(1, true, "long after")

	f.must(f.PutLinks(t.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{storetest.Event("lost", 2)}))
	f.step(4)
	f.lookedForLateLinks.Store(0)
	f.mend()
	all, err := f.marks(t.Context())
	f.must(err)
	if got := f.ownersFigures(clicks.Cover(at, at+clicks.Day)); got[0] != 3 || !all.ownersWhole() {
		t.Errorf("once the last link has come, its owner has %d clicks, want 3", got[0])
	}
}

func TestErasureLeavesNoValueInOwnersBuckets(t *testing.T) {
	f := newFixture(t)
	row := one[0]
	row.Details = []clicks.Detail{{Values: clicks.ValuesOf(&pb.Dimensions{UtmCampaign: "private"}, 0), Weight: clicks.Weight{Kept: 1, Sum: 1}}}
	holding := func() (rows uint64) {
		f.must(f.get(t.Context(), `SELECT count() FROM db.owner_buckets WHERE shares LIKE '%private%'`, nil, &rows))
		return rows
	}
	f.must(f.Append(t.Context(), 0, store.Progress{Step: 1}, []store.Row{row}))
	f.maintain()
	before := holding()
	f.must(f.Erase(t.Context(), "", []string{menu.Code}))
	if after := holding(); before == 0 || after != 0 {
		t.Errorf("%d rows held the campaign before the erasure, and %d after it", before, after)
	}
}

// A roll-up writes the links' buckets before the owners', and an edge whose clock is ahead sends clicks of later minutes.
func TestTopLinksEndWithTheRangeDuringARollUp(t *testing.T) {
	f := newFixture(t)
	end := clicks.MinuteOf(time.Now()) + 10
	click := func(key link.Key, start clicks.Minute) store.Row {
		return store.Row{Key: key, Owner: "ana", Tally: clicks.Tally{Start: start, Clicks: 1}}
	}
	rows := []store.Row{click(menu, end-2*clicks.Hour), click(menu, end-1)}
	for n := range 1100 {
		rows = append(rows, click(link.Key{Code: fmt.Sprint("k", n)}, end-2*clicks.Hour))
	}
	f.must(f.Append(t.Context(), 0, store.Progress{Step: 1}, rows))
	f.maintain()
	f.must(f.Append(t.Context(), 0, store.Progress{Step: 2}, []store.Row{click(menu, end)}))
	_, err := f.rollUpSteps(t.Context(), ofLinks, 0, 1, 2)
	f.must(err)
	if top := f.ownersFigures(clicks.Cover(end-2*clicks.Day, end))[2]; top != 2 {
		t.Errorf("the top link has %d clicks, want 2", top)
	}
}
