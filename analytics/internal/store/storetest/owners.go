package storetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// ownersModel is 40 links of two owners in two domains, and all the rows that a store has had for them.
type ownersModel struct {
	random *rand.Rand
	events []*pb.LinkEvent
	rows   []store.Row
	// days, if set, are the only ones with clicks. A store can have a partition to compute for each.
	days []clicks.Minute
}

func newOwnersModel() *ownersModel {
	m := &ownersModel{random: rand.New(rand.NewPCG(3, 4))}
	for n := range 40 {
		event := Event(fmt.Sprint("k", n), n)
		event.Owner = []string{"ana", "bo"}[n%2]
		event.Key.Domain = []string{"", "b.example"}[n/2%2]
		m.events = append(m.events, event)
	}
	return m
}

func (m *ownersModel) minute() clicks.Minute {
	if m.days != nil {
		return base + m.days[m.random.IntN(len(m.days))]*clicks.Day + clicks.Minute(m.random.IntN(int(clicks.Day)))
	}
	return base + clicks.Minute(m.random.IntN([]int{40, 3000, 50_000}[m.random.IntN(3)]))
}

// more makes rows. Each link has a campaign of its own, and one row is a variant's.
func (m *ownersModel) more() []store.Row {
	var rows []store.Row
	for range 60 {
		event := m.events[m.random.IntN(len(m.events))]
		values := &pb.Dimensions{Country: []string{"DE", "FR"}[m.random.IntN(2)], UtmCampaign: "for-" + event.GetKey().GetCode()}
		rows = append(rows, rowOf(event, m.minute(), 1+m.random.Uint64N(9), values))
	}
	m.rows = append(m.rows, rows...)
	variant := store.Row{Key: link.Key{Domain: store.VariantDomain, Code: "v"}, Tally: clicks.Tally{Start: base + 9, Clicks: 1000}}
	return append(rows, variant)
}

// figures are what a selection's stats are made of.
type figures struct {
	Clicks, Bots, Visitors uint64
	Campaigns              map[string]clicks.Weight
	ByLink                 map[link.Key]float64
}

func (m *ownersModel) figures(query *store.Query) figures {
	want := figures{Campaigns: map[string]clicks.Weight{}, ByLink: map[link.Key]float64{}}
	visitors := map[clicks.Minute]bool{}
	for _, r := range m.rows {
		otherOwner := query.Among.Owner != "" && query.Among.Owner != r.Owner
		otherDomain := query.Among.Domain != nil && *query.Among.Domain != r.Key.Domain
		if otherOwner || otherDomain || !clicks.Within(query.Tallies, r.Start) {
			continue
		}
		want.Clicks += r.Clicks
		want.Bots += r.Bots
		visitors[r.Start%50] = true
		if query.Filter.Empty() {
			want.ByLink[r.Key] += float64(r.Clicks)
		}
		for _, detail := range r.Details {
			if !query.Filter.Matches(&detail.Values) {
				continue
			}
			campaign := detail.Values[dimension.UTMCampaign]
			want.Campaigns[campaign] = want.Campaigns[campaign].Plus(detail.Weight)
			if !query.Filter.Empty() {
				want.ByLink[r.Key] += detail.Weight.Sum
			}
		}
	}
	want.Visitors = uint64(len(visitors))
	return want
}

func (s *subject) figures(query *store.Query) figures {
	s.Helper()
	var got figures
	var visitors clicks.Visitors
	summary, err := s.Read(s.Context(), *query, func(tally clicks.Tally) error {
		got.Clicks += tally.Clicks
		got.Bots += tally.Bots
		return visitors.Add(tally.Visitors)
	})
	s.must(err)
	got.Visitors = visitors.Estimate()
	got.Campaigns = summary.Shares[dimension.UTMCampaign]
	got.ByLink = summary.ByLink
	return got
}

func (m *ownersModel) compare(s *subject, when string) {
	s.Helper()
	for _, among := range []store.Selection{{}, {Owner: "ana"}, {Domain: new("b.example")}, {Owner: "bo", Domain: new("")}} {
		for _, filter := range []clicks.Filter{{}, {dimension.Country: "DE"}} {
			bounds := []clicks.Minute{base + clicks.Minute(m.random.IntN(20)), m.minute(), m.minute()}
			slices.Sort(bounds)
			spans := clicks.Cover(slices.Compact(append(bounds, base+50_000))...)
			query := &store.Query{Among: &among, Tallies: spans, Detail: spans, Filter: filter}
			if got, want := fmt.Sprint(s.figures(query)), fmt.Sprint(m.figures(query)); got != want {
				s.Errorf("%s, %+v, %q:\n got %s\nwant %s", when, among, filter, got, want)
			}
		}
	}
}

func (s *subject) maintain() {
	s.Helper()
	s.must(s.Maintain(s.Context(), clicks.Horizon{Minutes: base, Detail: base}))
}

func ownersAreTheSumOfTheirLinks(s *subject) {
	m := newOwnersModel()
	s.add(0, m.more()...)
	s.maintain()
	s.put(m.events...) // After the first clicks, as when a link's event is late.
	s.add(1, m.more()...)
	m.compare(s, "half rolled up")
	s.maintain()

	erased := m.events[0]
	s.add(0, m.more()...)
	s.put(changed(erased, func(tombstone *pb.LinkEvent) {
		tombstone.Version, tombstone.Change, tombstone.Settings = 9, pb.Change_CHANGE_ERASED, nil
	}))
	s.must(s.Erase(s.Context(), "", []string{erased.GetKey().GetCode()}))
	for i := range m.rows {
		if m.rows[i].Key == link.KeyOf(erased.GetKey()) {
			m.rows[i].Details = nil
		}
	}
	m.compare(s, "after an erasure")
}

// seedAnother copies the clicks into a second database.
func (s *subject) seedAnother(minutesFrom clicks.Minute) *subject {
	s.Helper()
	var parts []store.Part
	reached, err := s.Export(s.Context(), minutesFrom, func(part store.Part, _ uint64) error {
		parts = append(parts, part)
		return nil
	})
	s.must(err)
	seeded := s.another()
	s.must(seeded.BeginSeed(s.Context()))
	s.must(seeded.Seed(s.Context(), parts))
	s.must(seeded.EndSeed(s.Context(), reached))
	return seeded
}

// seededStoresGainOwners fills the catalogue after the clicks, as a restore does.
func seededStoresGainOwners(s *subject) {
	m := newOwnersModel()
	s.put(m.events...)
	s.add(0, m.more()...)
	s.add(1, m.more()...)
	seeded := s.seedAnother(base)
	seeded.maintain()
	s.must(seeded.PutLinks(s.Context(), 0, eventlog.Place{}, m.events))
	seeded.add(0, m.more()...)
	m.compare(seeded, "just seeded")
	seeded.maintain()
	seeded.add(1, m.more()...)
	m.compare(seeded, "after housekeeping")
}

// lateLinksReachTheTop has a link that is never ahead in one roll-up, in a bucket whose leaders are all taken.
func lateLinksReachTheTop(s *subject) {
	const early = 1100
	var events []*pb.LinkEvent
	var rows []store.Row
	for n := range early {
		events = append(events, Event(fmt.Sprint("k", n), n))
		rows = append(rows, rowOf(events[n], base, 5, nil))
	}
	late := Event("late", early)
	s.put(append(events, late)...)
	s.add(0, rows...)
	for minute := range clicks.Minute(3) {
		s.maintain()
		s.add(0, rowOf(late, base+minute, 2, nil))
	}
	s.maintain()
	got := s.figures(&store.Query{Among: &store.Selection{Owner: "ana"}, Tallies: clicks.Cover(base, base+clicks.Day)})
	counts := slices.Sorted(maps.Values(got.ByLink))
	if got.ByLink[link.KeyOf(late.GetKey())] != 6 || len(counts) < store.TopLinks || counts[0] != 5 {
		s.Errorf("the top links are %v, want late with 6 clicks and the others with 5", got.ByLink)
	}
}

// topLinksAreExactAroundACrowd has one minute with more links than a bucket names, in each tier of a range in turn.
func topLinksAreExactAroundACrowd(s *subject) {
	const crowd, steady = 1100, 3
	crowded := base.Floor(16 * clicks.Day)
	var events []*pb.LinkEvent
	var rows []store.Row
	for n := range crowd {
		events = append(events, Event(fmt.Sprint("k", n), n))
		rows = append(rows, rowOf(events[n], crowded, 2, nil))
	}
	var others []store.Row
	for _, width := range clicks.Tiers[1:] { // Minutes this old have expired.
		for n := range steady {
			others = append(others, rowOf(events[n], crowded-width, uint64(10+n), nil), rowOf(events[n], crowded+width, uint64(20+n), nil))
		}
	}
	s.put(events...)
	s.add(0, slices.Concat(rows, others)...)
	s.maintain()
	s.add(0, others...) // These stay pending.
	rows = slices.Concat(rows, others, others)
	for _, width := range clicks.Tiers[1:] {
		spans := clicks.Cover(crowded-width, crowded+width+clicks.Quarter)
		want := map[link.Key]float64{}
		for _, row := range rows {
			if clicks.Within(spans, row.Start) {
				want[row.Key] += float64(row.Clicks)
			}
		}
		got := s.figures(&store.Query{Among: &store.Selection{Owner: "ana"}, Tallies: spans}).ByLink
		for _, event := range events[:steady] {
			if key := link.KeyOf(event.GetKey()); got[key] != want[key] {
				s.Errorf("within %d minutes of the crowd, %s has %v clicks, want %v", width, key, got[key], want[key])
			}
		}
	}
}

// topLinksEndWithTheRange reads up to the present, before and after an edge whose clock is ahead reports a later click.
func topLinksEndWithTheRange(s *subject) {
	const crowd = 1100
	end := clicks.MinuteOf(time.Now()) + 10
	var events []*pb.LinkEvent
	var rows []store.Row
	for n := range crowd {
		events = append(events, Event(fmt.Sprint("k", n), n))
		rows = append(rows, rowOf(events[n], end-2*clicks.Hour, 2, nil))
	}
	top := events[0]
	s.put(events...)
	s.add(0, append(rows, rowOf(top, end-1, 5, nil))...)
	for _, when := range []string{"before", "after"} {
		s.maintain()
		got := s.figures(&store.Query{Among: &store.Selection{Owner: "ana"}, Tallies: clicks.Cover(end-2*clicks.Day, end)}).ByLink
		if count := got[link.KeyOf(top.GetKey())]; count != 7 {
			s.Errorf("%s a later click, the top link has %v clicks, want 7", when, count)
		}
		s.add(0, rowOf(top, end, 1, nil))
	}
}
