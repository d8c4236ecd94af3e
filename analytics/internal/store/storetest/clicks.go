package storetest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

var (
	menu = link.Key{Code: "menu"}
	// Recent, in case a store also expires rows by its own clock.
	base = clicks.MinuteOf(time.Now()).Floor(clicks.Day) - 40*clicks.Day
)

func row(key link.Key, at clicks.Minute, count uint64, d *pb.Dimensions) store.Row {
	return store.Row{
		Key: key, Owner: "ana", Tally: clicks.Tally{Start: at, Clicks: count, Bots: 1, Visitors: Sketch(uint64(at % 50))},
		Details: []clicks.Detail{{Values: clicks.ValuesOf(d, 0), Weight: clicks.Weight{Kept: count, Sum: float64(count)}}},
	}
}

// rowOf is row for a link of any owner.
func rowOf(event *pb.LinkEvent, at clicks.Minute, count uint64, d *pb.Dimensions) store.Row {
	r := row(link.KeyOf(event.GetKey()), at, count, d)
	r.Owner = event.GetOwner()
	return r
}

// point is what lies between two bounds.
type point struct {
	Clicks, Bots, Visitors uint64
	Matches                clicks.Weight
}

func pointOf(bounds []clicks.Minute, m clicks.Minute) int {
	next, _ := slices.BinarySearch(bounds, m+1)
	return next - 1
}

func (s *subject) read(key link.Key, filter clicks.Filter, bounds ...clicks.Minute) ([]point, *store.Summary) {
	s.Helper()
	spans := clicks.Cover(bounds...)
	points, visitors := make([]point, len(bounds)-1), make([]clicks.Visitors, len(bounds)-1)
	summary, err := s.Read(s.Context(), store.Query{Key: key, Tallies: spans, Detail: spans, Filter: filter},
		func(tally clicks.Tally) error {
			if !clicks.Within(spans, tally.Start) {
				return fmt.Errorf("a tally at %d is outside %v", tally.Start, spans)
			}
			i := pointOf(bounds, tally.Start)
			points[i].Clicks += tally.Clicks
			points[i].Bots += tally.Bots
			return visitors[i].Add(tally.Visitors)
		})
	s.must(err)
	for i := range points {
		points[i].Visitors = visitors[i].Estimate()
	}
	for minute, weight := range summary.Matches {
		p := &points[pointOf(bounds, minute)]
		p.Matches = p.Matches.Plus(weight)
	}
	return points, summary
}

func (s *subject) wantMoved(what string, err error) {
	s.Helper()
	if !errors.Is(err, store.ErrMoved) {
		s.Errorf("%s: got %v, want ErrMoved", what, err)
	}
}

func reserveFixesTheRange(s *subject) {
	s.must(s.Reserve(s.Context(), 1, 0, 7))
	s.reopen()
	s.must(s.Reserve(s.Context(), 1, 0, 7))
	s.wantMoved("another end", s.Reserve(s.Context(), 1, 0, 8))
	s.wantMoved("another step", s.Reserve(s.Context(), 1, 1, 7))
	for origin, want := range map[uint32]uint64{1: 7, 2: 0} {
		if got, err := s.ClickProgress(s.Context(), origin); err != nil || got.Reserved != want || got.Step != 0 || !got.AsOf.IsZero() {
			s.Errorf("origin %d: got %+v, %v; want only Reserved %d", origin, got, err, want)
		}
	}
}

func appendCountsOnce(s *subject) {
	rows := []store.Row{row(menu, base, 3, nil)}
	next := store.Progress{
		Place: eventlog.Place{Sequence: 7, Checksum: 0xfedcba98}, Step: 1, Ledger: []byte{0, 0xff}, AsOf: time.UnixMilli(1_800_000_000_123),
	}
	for origin := range uint32(2) { // The same step of two origins is two groups.
		s.must(s.Reserve(s.Context(), origin, 0, 7))
		s.must(s.Append(s.Context(), origin, next, rows))
	}
	s.reopen()
	s.wantMoved("a repeat", s.Append(s.Context(), 0, next, rows))
	s.wantMoved("a jump", s.Append(s.Context(), 0, store.Progress{Step: 3}, rows))
	s.wantMoved("an old step", s.Reserve(s.Context(), 0, 0, 9))
	got, err := s.ClickProgress(s.Context(), 0)
	s.must(err)
	got.AsOf = got.AsOf.Local()
	if !reflect.DeepEqual(got, next) {
		s.Errorf("progress is %+v, want %+v", got, next)
	}
	if points, _ := s.read(menu, clicks.Filter{}, base, base+1); points[0].Clicks != 6 {
		s.Errorf("%d clicks, want 6", points[0].Clicks)
	}
	// A rewind is an unreserved step without rows.
	s.must(s.Append(s.Context(), 0, store.Progress{Step: 2}, nil))
	if got, err := s.ClickProgress(s.Context(), 0); err != nil || got.Sequence != 0 || got.Step != 2 {
		s.Errorf("after a rewind: %+v, %v", got, err)
	}
}

func readsMatchAModel(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []link.Key{menu, {Code: "Menu"}, {Domain: "b.example", Code: "menu"}}
	minute := func() clicks.Minute {
		return base + clicks.Minute(random.IntN([]int{40, 3000, 50_000}[random.IntN(3)]))
	}
	var all []store.Row
	for round := range 4 {
		var rows []store.Row
		for range 30 {
			r := row(keys[random.IntN(3)], minute(), 1+random.Uint64N(9), &pb.Dimensions{
				Country: []string{"DE", "FR", ""}[random.IntN(3)], Referrer: []string{"direct", `a'"\.example`}[random.IntN(2)],
			})
			if w := &r.Details[0].Weight; random.IntN(2) == 0 {
				w.Sum, w.Variance = 1.5*w.Sum, 0.75*w.Sum // exact in binary, so the order of sums cannot matter
			}
			rows = append(rows, r)
		}
		s.add(uint32(round%2), rows...)
		all = append(all, rows...)
		if round%2 == 1 {
			s.must(s.Maintain(s.Context(), clicks.Horizon{Minutes: base, Detail: base}))
		}
		for range 8 {
			bounds := []clicks.Minute{minute(), minute(), minute(), base + 50_000}
			slices.Sort(bounds)
			filter := []clicks.Filter{{}, {}, {dimension.Country: "DE"}, {dimension.Country: clicks.Unknown, dimension.Referrer: `a'"\.example`}}
			s.compareWithModel(all, keys[random.IntN(3)], filter[random.IntN(4)], slices.Compact(bounds))
		}
	}
	s.compareWithModel(all, link.Key{Code: "absent"}, clicks.Filter{}, []clicks.Minute{base, base + 50_000})
}

func (s *subject) compareWithModel(rows []store.Row, key link.Key, filter clicks.Filter, bounds []clicks.Minute) {
	want := make([]point, len(bounds)-1)
	var all clicks.Weight
	var shares clicks.Shares
	seen := map[[2]int]bool{}
	for _, r := range rows {
		i := pointOf(bounds, r.Start)
		if r.Key != key || i < 0 || i == len(want) {
			continue
		}
		want[i].Clicks += r.Clicks
		want[i].Bots += r.Bots
		if visitor := [2]int{i, int(r.Start % 50)}; !seen[visitor] {
			seen[visitor] = true
			want[i].Visitors++
		}
		detail := &r.Details[0]
		all = all.Plus(detail.Weight)
		if filter.Matches(&detail.Values) {
			shares.AddDetail(detail)
			if !filter.Empty() {
				want[i].Matches = want[i].Matches.Plus(detail.Weight)
			}
		}
	}
	got, summary := s.read(key, filter, bounds...)
	if !slices.Equal(got, want) || summary.All != all {
		s.Errorf("%s %v %q:\n got %+v, all %v\nwant %+v, all %v", key, bounds, filter, got, summary.All, want, all)
	}
	for dimension := range shares {
		if !maps.Equal(summary.Shares[dimension], shares[dimension]) {
			s.Errorf("%s %v %q: shares are %v, want %v", key, bounds, filter, summary.Shares[dimension], shares[dimension])
		}
	}
}

func expiryKeepsTotals(s *subject) {
	horizon := base + clicks.Day + clicks.Quarter
	de := &pb.Dimensions{Country: "DE"}
	s.add(0, row(menu, base+7, 1, de), row(menu, horizon-1, 10, de), row(menu, horizon, 100, de))
	s.must(s.Maintain(s.Context(), clicks.Horizon{Minutes: horizon, Detail: horizon}))
	points, _ := s.read(menu, clicks.Filter{}, base, base+clicks.Quarter, horizon, horizon+1)
	if want := []point{{1, 1, 1, clicks.Weight{}}, {10, 1, 1, clicks.Weight{}}, {100, 1, 1, clicks.Weight{}}}; !slices.Equal(points, want) {
		s.Errorf("got %+v, want %+v", points, want)
	}
	for _, filter := range []clicks.Filter{{}, {dimension.Country: "DE"}} {
		for _, to := range []clicks.Minute{horizon + 1, horizon + clicks.Day} {
			if _, summary := s.read(menu, filter, horizon, to); summary.Shares[dimension.Country]["DE"].Kept != 100 {
				s.Errorf("detail from the horizon on is %v, want 100 of DE", summary.Shares[dimension.Country])
			}
		}
	}
}

func manyValuesLoseNoWeight(s *subject) {
	const rare = 9000
	r := row(menu, base, 500, &pb.Dimensions{Country: "DE", Referrer: "big.example"})
	for i := range rare {
		r.Details = append(r.Details, clicks.Detail{
			Values: clicks.ValuesOf(&pb.Dimensions{Country: "DE", Referrer: fmt.Sprint(i, ".example")}, 0),
			Weight: clicks.Weight{Kept: 1, Sum: 1},
		})
	}
	r.Clicks += rare
	s.add(0, r)
	s.must(s.Maintain(s.Context(), clicks.Horizon{}))
	for _, filter := range []clicks.Filter{{}, {dimension.Country: "DE"}} {
		_, summary := s.read(menu, filter, base, base+clicks.Day)
		var kept uint64
		for _, weight := range summary.Shares[dimension.Referrer] {
			kept += weight.Kept
		}
		if big := summary.Shares[dimension.Referrer]["big.example"].Kept; kept != r.Clicks || big != 500 {
			s.Errorf("filter %q: referrers hold %d and the largest %d, want %d and 500", filter, kept, big, r.Clicks)
		}
	}
}

func housekeepingHidesFromReaders(s *subject) {
	var rows []store.Row
	for i := range clicks.Minute(300) {
		rows = append(rows, row(menu, base+i, 1, nil))
	}
	s.add(0, rows...)
	done := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		defer close(done)
		if err := s.Maintain(s.Context(), clicks.Horizon{}); err != nil {
			s.Error(err)
		}
	})
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		if points, summary := s.read(menu, clicks.Filter{}, base, base+clicks.Day); points[0].Clicks != 300 || summary.All.Kept != 300 {
			s.Fatalf("%d clicks and %d in detail, want 300", points[0].Clicks, summary.All.Kept)
		}
	}
}
