package storetest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// Event is the first event of a link of the owner "ana", made so many seconds into 2026.
func Event(code string, second int) *pb.LinkEvent {
	at := timestamppb.New(time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC))
	return &pb.LinkEvent{
		MinReader: 1, Key: &pb.LinkKey{Code: code}, Epoch: 1, Version: 1, Owner: "ana",
		At: at, CreatedAt: at, ClaimedAt: at, Settings: &pb.LinkSettings{LongUrl: "https://example.org/"},
	}
}

func changed(event *pb.LinkEvent, change func(*pb.LinkEvent)) *pb.LinkEvent {
	event = proto.CloneOf(event)
	change(event)
	return event
}

func (s *subject) put(events ...*pb.LinkEvent) {
	s.Helper()
	s.must(s.PutLinks(s.Context(), 0, eventlog.Place{Sequence: 1}, events))
}

func (s *subject) list(listing store.Listing) []store.Entry {
	s.Helper()
	listing.Sort, listing.Limit = cmp.Or(listing.Sort, store.Oldest), cmp.Or(listing.Limit, 100)
	entries, err := s.List(s.Context(), listing)
	s.must(err)
	return entries
}

func codes(entries []store.Entry) string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Link.GetKey().GetCode())
	}
	return strings.Join(all, " ")
}

func newestEventWins(s *subject) {
	first := Event("menu", 5)
	third := changed(first, func(e *pb.LinkEvent) { e.Version, e.Settings.Title = 3, "third" })
	restored := changed(first, func(e *pb.LinkEvent) { e.Epoch, e.Version, e.Settings.Title = 2, 2, "restored" })
	rival := changed(Event("menu", 6), func(e *pb.LinkEvent) { e.Origin, e.Epoch, e.Version = 1, 9, 9 })
	earlier := changed(Event("menu", 4), func(e *pb.LinkEvent) { e.Origin, e.Owner = 2, "bo" })
	var want *pb.LinkEvent
	for _, events := range [][]*pb.LinkEvent{{third, first}, {first}, {rival}, {third, restored, third}, {earlier}} {
		s.put(events...)
		for _, event := range events {
			want = link.Apply(want, event)
		}
		if got := s.list(store.Listing{}); len(got) != 1 || !proto.Equal(got[0].Link, want) {
			s.Fatalf("got %v, want %v", got, want)
		}
	}
	if got := s.list(store.Listing{Terms: store.WordTerms("restored")}); len(got) != 0 {
		s.Errorf("a superseded title still finds %q", codes(got))
	}
	place := eventlog.Place{Sequence: 9, Checksum: 0xfedcba98}
	s.must(s.PutLinks(s.Context(), 3, place, nil))
	s.reopen()
	for origin, want := range map[uint32]eventlog.Place{3: place, 4: {}} {
		if got, err := s.LinkPlace(s.Context(), origin); err != nil || got != want {
			s.Errorf("origin %d is at %v, %v; want %v", origin, got, err, want)
		}
	}
}

func pagesFollowEachOrder(s *subject) {
	s.add(0, row(link.Key{Code: "b"}, base, 4, nil), row(link.Key{Code: "unlisted"}, base, 99, nil))
	s.put(Event("c", 1), Event("a", 2), Event("b", 2), Event("d", 2), Event("e", 3))
	s.put(changed(Event("c", 1), func(e *pb.LinkEvent) { e.Version, e.At = 2, Event("", 9).GetAt() }))
	s.add(1, row(link.Key{Code: "b"}, base+1, 3, nil), row(link.Key{Code: "a"}, base, 5, nil))
	for sort, want := range map[store.Sort]string{
		store.Newest: "e d b a c", store.Oldest: "c a b d e", store.Updated: "c e d b a", store.MostClicks: "b a e d c",
	} {
		for _, listing := range []store.Listing{{}, {Owner: "ana"}, {Terms: []string{"example"}}} {
			listing.Sort, listing.Limit = sort, 2
			var all []store.Entry
			for range 4 {
				all = append(all, s.list(listing)...)
				listing.After = &all[len(all)-1].Mark
			}
			if codes(all) != want {
				s.Errorf("%+v: got %q, want %q", listing, codes(all), want)
			}
			if b := all[slices.Index(strings.Fields(want), "b")]; b.Clicks != 7 || b.Bots != 2 {
				s.Errorf("b has %d clicks and %d of bots, want 7 and 2", b.Clicks, b.Bots)
			}
		}
	}
}

// mostClickedOfAFew fills a page from links that are thinly spread among the most clicked.
func mostClickedOfAFew(s *subject) {
	var events []*pb.LinkEvent
	var rows []store.Row
	for n := range 60 {
		event := Event(fmt.Sprint("k", n), n)
		event.Owner, event.Deleted, event.Settings.Title = fmt.Sprint("owner", n%5), n == 54, fmt.Sprint("kind", n%7)
		events, rows = append(events, event), append(rows, row(link.KeyOf(event.GetKey()), base, uint64(n+1), nil))
	}
	s.put(events...)
	s.add(0, rows...)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	s.add(0, row(link.Key{Code: "k4"}, base, 50, nil))
	for want, listing := range map[string]store.Listing{
		"k59 k4 k49 k44": {Owner: "owner4"}, "k56 k49 k42 k35": {Terms: []string{"kind0"}}, "k49 k14": {Owner: "owner4", Terms: []string{"kind0"}},
	} {
		listing.Sort = store.MostClicks
		listing.Limit = 4
		if codes(s.list(listing)) != want {
			s.Errorf("%+v: got %q, want %q", listing, codes(s.list(listing)), want)
		}
	}
}

func listsSelect(s *subject) {
	for i, change := range []func(*pb.LinkEvent){
		func(e *pb.LinkEvent) { e.Settings.Title, e.Settings.Tags = "Spring Sale", []string{"Print", "q 1"} },
		func(e *pb.LinkEvent) { e.Settings.LongUrl = "https://example.org/gr%C3%B6%C3%9Fe?sale=1" },
		func(e *pb.LinkEvent) {
			e.Settings.Title, e.Settings.Tags = `"it's" 100% a_b 東京`, []string{"printer"}
		},
		func(e *pb.LinkEvent) { e.Owner, e.Settings.Title = "bo", "sale" },
		func(e *pb.LinkEvent) { e.Deleted, e.Settings.Title = true, "sale" },
		func(e *pb.LinkEvent) { e.Key.Domain, e.Settings.Title = "b.example", "sale" },
	} {
		s.put(changed(Event(fmt.Sprint("k", i), i), change))
	}
	words := store.WordTerms
	for _, c := range []struct {
		listing store.Listing
		want    string
	}{
		{store.Listing{}, "k0 k1 k2 k3"},
		{store.Listing{Owner: "bo"}, "k3"},
		{store.Listing{Owner: "' OR 1 --"}, ""},
		{store.Listing{Shelf: pb.Shelf_SHELF_DELETED}, "k4"},
		{store.Listing{Domain: "b.example"}, "k5"},
		{store.Listing{Terms: words("SALE")}, "k0 k1 k3"},
		{store.Listing{Terms: words("sale"), Owner: "ana"}, "k0 k1"},
		{store.Listing{Terms: words("sale"), Shelf: pb.Shelf_SHELF_DELETED}, "k4"},
		{store.Listing{Terms: words("ale prin")}, "k0"},
		{store.Listing{Terms: words("GRÖSSE")}, "k1"},
		{store.Listing{Terms: words("K2")}, "k2"},
		{store.Listing{Terms: words("東京")}, "k2"},
		{store.Listing{Terms: words(`"it's" 0% a_b`)}, "k2"},
		{store.Listing{Terms: words("s_le")}, ""},
		{store.Listing{Terms: words("sale* OR x")}, ""},
		{store.Listing{Terms: words("sprint")}, ""}, // k0 has each of its trigrams
		{store.Listing{Terms: []string{store.TagTerm("print")}}, "k0"},
		{store.Listing{Terms: []string{store.TagTerm("Q 1")}}, "k0"},
		{store.Listing{Terms: []string{store.TagTerm("sale")}}, ""},
	} {
		if got := codes(s.list(c.listing)); got != c.want {
			s.Errorf("%+v: got %q, want %q", c.listing, got, c.want)
		}
	}
}
