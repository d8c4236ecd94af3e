package sqlitestore

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

func fileHolds(t *testing.T, s *Store, text string) bool {
	must(t, s.db.Scrub(t.Context()))
	data, err := os.ReadFile(s.path)
	must(t, err)
	return bytes.Contains(data, []byte(text))
}

func TestErasureTakesALinksValuesFromItsOwnerAndLeavesTheOthers(t *testing.T) {
	s, m := open(t), newModel(3)
	s.limits = mixed
	m.put(t, s)
	for round := range 4 {
		add(t, s, m.more(60)...)
		maintain(t, s)
		add(t, s, m.more(10)...)
		maintain(t, s) // Too few for most of the owners' buckets.
		add(t, s, m.more(10)...)
		trace := campaignOf(m.events[round].GetKey().GetCode())
		if !fileHolds(t, s, trace) {
			t.Fatalf("the file should hold %s", trace)
		}
		m.erase(t, s, round)
		m.compare(t, s, fmt.Sprint("after erasure ", round))
		if fileHolds(t, s, trace) {
			t.Errorf("the file still holds %s", trace)
		}
	}
}

func clickOn(code, owner string, at clicks.Minute, campaign string) store.Row {
	return store.Row{
		Key: link.Key{Code: code}, Owner: owner, Tally: clicks.Tally{Start: at, Clicks: 1},
		Details: []clicks.Detail{{Values: clicks.ValuesOf(&pb.Dimensions{UtmCampaign: campaign}, 0), Weight: clicks.Weight{Kept: 1, Sum: 1}}},
	}
}

func TestErasureReachesWideBucketsWhoseQuartersHaveExpired(t *testing.T) {
	s := open(t)
	s.looseBulk = 0
	add(t, s, clickOn("gone", "ana", epoch, "trace"))
	must(t, s.Maintain(t.Context(), clicks.Horizon{Detail: epoch + clicks.Day}))
	if !fileHolds(t, s, "trace") {
		t.Fatal("the owner's widest bucket should hold the value")
	}
	must(t, s.Erase(t.Context(), "", []string{"gone"}))
	if fileHolds(t, s, "trace") {
		t.Error("the file still holds the value")
	}
}

func TestACodeThatTwoOwnersClaimed(t *testing.T) {
	s := open(t)
	s.limits = tierAll
	winner := storetest.Event("menu", 0)
	must(t, s.PutLinks(t.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{winner}))
	add(t, s, clickOn("menu", "ana", epoch, "trace"), clickOn("menu", "bo", epoch+1, "trace"), clickOn("menu", "ana", epoch+2, "trace"))
	must(t, s.Maintain(t.Context(), clicks.Horizon{}))
	got := readFigures(t, s, &store.Query{Among: &store.Selection{Owner: "bo"}, Tallies: clicks.Cover(epoch, epoch+period)})
	if got.Clicks != 1 || len(got.ByLink) > 0 {
		t.Errorf("the loser should keep its click and not see the winner's: %+v", got)
	}
	must(t, s.Erase(t.Context(), "", []string{"menu"}))
	if fileHolds(t, s, "trace") {
		t.Error("the file still holds the value")
	}
}

func TestAFullBucketGivesUpLinksFirstAndTheTopStaysExact(t *testing.T) {
	s := open(t)
	s.looseBulk = 0
	var rows []store.Row
	for code, count := range map[string]int{"large": 3000, "cut": 2000, "unlinked": 1000} {
		row := store.Row{Key: link.Key{Code: code}, Owner: "ana", Tally: clicks.Tally{Start: epoch, Clicks: uint64(count)}}
		for n := range count {
			values := clicks.Values{dimension.Country: []string{"DE", "FR"}[n%2], dimension.Referrer: fmt.Sprint(n), dimension.UTMCampaign: code}
			values.Store()
			row.Details = append(row.Details, clicks.Detail{Values: values, Weight: clicks.Weight{Kept: 1, Sum: 1}})
		}
		rows = append(rows, row)
	}
	add(t, s, rows...)
	must(t, s.Maintain(t.Context(), clicks.Horizon{}))
	var encoded []byte
	must(t, s.db.Read.QueryRow(`SELECT runs FROM owner_buckets WHERE width = 15`).Scan(&encoded))
	if runs, err := appendRuns(nil, encoded); err != nil || len(runs) != 3 || runs[0] != (run{noLink, 2000}) {
		t.Fatalf("the runs are %v, %v; want 2000 rows without a link, and two links", runs, err)
	}
	spans := clicks.Cover(epoch, epoch+period)
	got := readFigures(t, s, &store.Query{Among: &store.Selection{}, Tallies: spans, Detail: spans, Filter: clicks.Filter{dimension.Country: "DE"}})
	for code, want := range map[string]float64{"large": 1500, "cut": 1000, "unlinked": 500} {
		if got.ByLink[link.Key{Code: code}] != want || got.Campaigns[code].Sum != want {
			t.Errorf("%s should have %v: %+v", code, want, got)
		}
	}
}

// A term's links are read one by one, by seeking if they are a minority. Without a term, there are many series to read.
func TestManyLinksAndManyOwnersGiveTheSameAnswer(t *testing.T) {
	s, m := open(t), newModel(4)
	s.limits = tierAll
	m.events = nil
	for n := range 90 {
		event := storetest.Event(fmt.Sprint("k", n), n)
		event.Owner = fmt.Sprint("owner", n)
		if n%4 == 0 {
			event.Owner = "ana"
		}
		m.events = append(m.events, event)
	}
	m.put(t, s)
	add(t, s, m.more(300)...)
	maintain(t, s)
	add(t, s, m.more(20)...)
	spans := clicks.Cover(epoch+clicks.Quarter, modelMinutes+7, modelEnd)
	for _, among := range []store.Selection{{}, {Term: "k"}, {Owner: "ana", Term: "k"}} {
		for _, filter := range []clicks.Filter{{}, {dimension.Country: "DE"}} {
			query := &store.Query{Among: &among, Tallies: spans, Detail: spans, Filter: filter}
			if got, want := fmt.Sprint(readFigures(t, s, query)), fmt.Sprint(m.figures(t, query)); got != want {
				t.Errorf("%+v %q:\n got %s\nwant %s", among, filter, got, want)
			}
		}
	}
}

func TestMatchesAreBoundedAndKnowWhichAreExact(t *testing.T) {
	const heavy, late = 1, 2 * heldMatches
	m := linkMatches{weights: map[int64]float64{}}
	m.add(heavy, 5)
	for id := range int64(3 * heldMatches) {
		m.add(id+2, 1)
	}
	m.add(heavy, 5)
	m.add(late, 7)
	if len(m.weights) > heldMatches || m.weights[heavy] != 10 || !m.exact(heavy) || m.exact(late) {
		t.Errorf("%d links, of which the first has %v; exact: %t and %t", len(m.weights), m.weights[heavy], m.exact(heavy), m.exact(late))
	}
}
