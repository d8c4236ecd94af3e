package storetest

import (
	"bytes"
	"fmt"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/access"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// minorityOfLinks selects many links that are still few among all, which a store may read another way.
func minorityOfLinks(s *subject) {
	var events []*pb.LinkEvent
	var early, late []store.Row
	for n := range 100 {
		event := Event(fmt.Sprint("k", n), n)
		event.Owner = []string{"ana", "bo"}[min(n/20, 1)]
		events = append(events, event)
		early = append(early, rowOf(event, base+20, 2, nil), rowOf(event, base+5, 1000, nil))
		late = append(late, rowOf(event, base+clicks.Day+3, 1, nil))
	}
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{}, events))
	s.add(0, early...)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	s.add(0, late...)
	for owner, want := range map[string]uint64{"ana": 60, "bo": 240} {
		var total uint64
		query := store.Query{Among: &store.Selection{Owner: owner}, Tallies: clicks.Cover(base+10, base+clicks.Day+7)}
		_, err := s.Read(s.Context(), query, func(tally clicks.Tally) error {
			total += tally.Clicks
			return nil
		})
		s.must(err)
		if total != want {
			s.Errorf("%s has %d clicks, want %d", owner, total, want)
		}
	}
}

// loadRunsStayOutOfTotals has each owner's clicks half rolled up and half pending.
func loadRunsStayOutOfTotals(s *subject) {
	const loadOwner = "load-a" + access.LoadOwnerSuffix
	var events []*pb.LinkEvent
	var rows []store.Row
	for owner, count := range map[string]uint64{"ana": 1, "load-generators": 10, loadOwner: 100} {
		event := Event(fmt.Sprint("k", count), int(count))
		event.Owner = owner
		events = append(events, event)
		rows = append(rows, rowOf(event, base+20, count, &pb.Dimensions{Country: "DE"}))
	}
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{}, events))
	s.add(0, rows...)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	s.add(0, rows...)

	spans := clicks.Cover(base, base+clicks.Day)
	expect := func(among store.Selection, filter clicks.Filter, want string) {
		s.Helper()
		var total uint64
		summary, err := s.Read(s.Context(), store.Query{Among: &among, Tallies: spans, Detail: spans, Filter: filter}, func(tally clicks.Tally) error {
			total += tally.Clicks
			return nil
		})
		s.must(err)
		if got := fmt.Sprint(total, summary.Shares.Total().Kept, len(summary.Top())); got != want {
			s.Errorf("%+v: clicks, detail and top links are %s, want %s", among, got, want)
		}
	}
	expect(store.Selection{}, clicks.Filter{}, "22 22 2")
	expect(store.Selection{}, clicks.Filter{dimension.Country: "DE"}, "22 22 2")
	expect(store.Selection{Domain: new("")}, clicks.Filter{}, "22 22 2")
	expect(store.Selection{Owner: loadOwner}, clicks.Filter{}, "200 200 1")
}

// selectionsAndErasure has enough links for a store to read them as a set, half rolled up and half pending.
func selectionsAndErasure(s *subject) {
	var events []*pb.LinkEvent
	var early, late []store.Row
	for n := range 24 {
		event := Event(fmt.Sprint("k", n), n)
		event.Owner, event.ImportedClicks = []string{"ana", "bo"}[n/20], 100
		event.Settings = &pb.LinkSettings{LongUrl: "https://secret.example/", Tags: []string{fmt.Sprint("t", n%2)}}
		events = append(events, event)
		early = append(early, rowOf(event, base+20, uint64(n+1), &pb.Dimensions{Country: "DE"}), rowOf(event, base+5, 1000, nil))
		late = append(late, rowOf(event, base+clicks.Day+3, 1, &pb.Dimensions{Country: "FR"}))
	}
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{}, events))
	s.add(0, early...)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	s.add(0, late...)

	spans, last := clicks.Cover(base+10, base+clicks.Day+7), link.KeyOf(events[19].GetKey())
	expect := func(among store.Selection, filter clicks.Filter, want string) {
		s.Helper()
		var total uint64
		summary, err := s.Read(s.Context(), store.Query{Among: &among, Tallies: spans, Detail: spans, Filter: filter}, func(tally clicks.Tally) error {
			total += tally.Clicks
			return nil
		})
		s.must(err)
		if got := fmt.Sprint(total, summary.Shares.Total().Kept, summary.ByLink[last], summary.Imported); got != want {
			s.Errorf("%+v: clicks, detail, clicks on one link and imported clicks are %s, want %s", among, got, want)
		}
	}
	expect(store.Selection{}, clicks.Filter{}, "324 324 21 2400")
	expect(store.Selection{Owner: "ana"}, clicks.Filter{dimension.Country: "DE"}, "230 210 20 2000")
	expect(store.Selection{Owner: "ana", Term: store.TagTerm("T1")}, clicks.Filter{}, "120 120 21 1000")
	expect(store.Selection{Domain: new("b.example")}, clicks.Filter{}, "0 0 0 0")

	daily := map[string]uint64{}
	s.must(s.Daily(s.Context(), "", []string{"k0", "k1"}, clicks.Span{Width: clicks.Day, From: base, To: base + 3*clicks.Day},
		func(code string, at clicks.Minute, count uint64) {
			daily[fmt.Sprint(code, "+", (at-base)/clicks.Day)] += count
		}))
	if got := fmt.Sprint(daily); got != "map[k0+0:1001 k0+1:1 k1+0:1002 k1+1:1]" {
		s.Errorf("daily clicks are %s", got)
	}

	tombstone := Event(last.Code, 19)
	tombstone.Version, tombstone.Change, tombstone.Owner, tombstone.Settings = 9, pb.Change_CHANGE_ERASED, "ana", nil
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{tombstone}))
	s.must(s.Erase(s.Context(), last.Domain, []string{last.Code}))
	expect(store.Selection{Owner: "ana"}, clicks.Filter{}, "230 209 21 1900")
	expect(store.Selection{Owner: "ana"}, clicks.Filter{dimension.Country: "DE"}, "230 190 0 1900")
	expect(store.Selection{Owner: "ana", Term: store.TagTerm("t1")}, clicks.Filter{}, "99 99 0 900")
	kept := 0
	s.must(s.EachLink(s.Context(), func(event []byte, _ uint64) error {
		kept += bytes.Count(event, []byte("secret"))
		return nil
	}))
	if kept != 23 {
		s.Errorf("%d links have their destination, want 23", kept)
	}
}
