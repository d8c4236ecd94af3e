package storetest

import (
	"fmt"
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

func largeLinksFillAPage(s *subject) {
	var events []*pb.LinkEvent
	var rows []store.Row
	for n := range 8 {
		event := Event(fmt.Sprint("k", n), n)
		if n != 1 {
			event.Settings.PasswordHash = strings.Repeat("x", store.PageBytes*2/5)
		}
		events = append(events, event)
		rows = append(rows, row(link.KeyOf(event.GetKey()), base, uint64(10-n), nil))
	}
	s.put(events...)
	s.add(0, rows...)
	for _, listing := range []store.Listing{{Limit: 7}, {Limit: 7, Sort: store.MostClicks}, {Limit: 7, Terms: []string{"example"}}} {
		first := s.list(listing)
		if got := codes(first); got != "k0 k1 k2 k3" {
			s.Fatalf("%+v: got %s, want the links up to the third large one", listing, got)
		}
		listing.After = &first[2].Mark
		if got := codes(s.list(listing)); got != "k3 k4 k5" {
			s.Errorf("%+v: the second page is %s", listing, got)
		}
	}
}

// topOfManyLinks has more links than a store reads or credits at once, nearly all of them tied.
func topOfManyLinks(s *subject) {
	const links = 2100
	var events []*pb.LinkEvent
	var rows []store.Row
	key := func(n int) link.Key { return link.Key{Code: fmt.Sprintf("k%04d", n)} }
	for n := links + 100; n >= 0; n-- {
		event := Event(key(n).Code, n)
		if n >= links {
			event.Owner = "bo"
		}
		events = append(events, event)
		rows = append(rows, rowOf(event, base, 1, nil))
	}
	s.put(events...)
	s.add(0, append(rows, row(key(2050), base+1, 1, nil))...)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	s.add(0, row(key(500), base+1, 2, nil))

	want := []link.Key{key(500), key(2050)}
	for n := range store.TopLinks - 2 {
		want = append(want, key(n))
	}
	// With a term, a store reads link by link.
	for _, term := range []string{"", "example"} {
		var total uint64
		query := store.Query{Among: &store.Selection{Owner: "ana", Term: term}, Tallies: clicks.Cover(base, base+clicks.Hour)}
		summary, err := s.Read(s.Context(), query, func(tally clicks.Tally) error {
			total += tally.Clicks
			return nil
		})
		s.must(err)
		if got := summary.Top(); !slices.Equal(got, want) || summary.ByLink[key(500)] != 3 || total != links+3 {
			s.Errorf("term %q: %d clicks, of which %v on the first of %v", term, total, summary.ByLink[key(500)], got)
		}
		if len(summary.ByLink) > links/2 {
			s.Errorf("term %q: the summary holds %d links", term, len(summary.ByLink))
		}
	}
}
