package storetest

import (
	"fmt"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
)

// coarseningKeepsWholeDays has enough clicks for every store to put them into buckets.
func coarseningKeepsWholeDays(s *subject) {
	var rows []store.Row
	for minute := range 2 * clicks.Day / 4 {
		rows = append(rows, row(menu, base+4*minute, 1, nil))
	}
	s.put(Event(menu.Code, 0))
	s.add(0, rows...)
	horizon := clicks.Horizon{Minutes: base + 2*clicks.Day, FineVisitors: base + clicks.Day}
	s.must(s.Maintain(s.Context(), horizon))
	expect := func(in *subject, from, length clicks.Minute, want string) {
		s.Helper()
		for _, among := range []*store.Selection{nil, {Owner: "ana"}} {
			got := in.figures(&store.Query{Key: menu, Among: among, Tallies: clicks.Cover(from, from+length)})
			if text := fmt.Sprint(got.Clicks, got.Visitors); text != want {
				s.Errorf("%+v: %d minutes from %d have the clicks and visitors %s, want %s", among, length, from-base, text, want)
			}
		}
	}
	expect(s, base, clicks.Day, "360 25")
	expect(s, base+clicks.Day, clicks.Hour, "15 15")
	if hour := s.figures(&store.Query{Key: menu, Tallies: clicks.Cover(base, base+clicks.Hour)}); hour.Clicks != 15 || hour.Visitors != 0 {
		s.Errorf("an old hour has %d clicks and %d visitors, want 15 and no sketch", hour.Clicks, hour.Visitors)
	}

	seeded := s.seedAnother(horizon.Minutes)
	seeded.put(Event(menu.Code, 0))
	s.must(seeded.Maintain(s.Context(), horizon))
	expect(seeded, base, clicks.Day, "360 25")
}
