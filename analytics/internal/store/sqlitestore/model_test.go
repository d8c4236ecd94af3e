package sqlitestore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// model is a dozen links of two owners, and all the rows that a store has had for them.
type model struct {
	random *rand.Rand
	events []*pb.LinkEvent
	rows   []store.Row
}

// modelMinutes is the horizon of the model's minutes, and modelEnd is after all its clicks.
const (
	modelMinutes = epoch + 20*clicks.Day
	modelEnd     = epoch + 40*clicks.Day
)

func newModel(seed uint64) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 1))}
	for n := range 12 {
		event := storetest.Event(fmt.Sprint("k", n), n)
		event.Owner, event.ImportedClicks = []string{"ana", "bo"}[n%2], uint64(n)
		m.events = append(m.events, event)
	}
	return m
}

// minute is often in one of two busy hours, before and after the horizon.
func (m *model) minute() clicks.Minute {
	if m.random.IntN(3) == 0 {
		return epoch + clicks.Minute(m.random.Int64N(int64(modelEnd-epoch)))
	}
	return modelMinutes - clicks.Hour + clicks.Minute(m.random.IntN(120))
}

func campaignOf(code string) string { return "campaign-of-" + code + "." }

// more makes rows, most of them for the first links. Each link has a campaign of its own.
func (m *model) more(count int) (rows []store.Row) {
	for range count {
		event := m.events[m.random.IntN(1+m.random.IntN(len(m.events)))]
		people := 1 + m.random.Uint64N(9)
		values := &pb.Dimensions{Country: []string{"DE", "FR"}[m.random.IntN(2)], UtmCampaign: campaignOf(event.GetKey().GetCode())}
		rows = append(rows, store.Row{
			Key: link.KeyOf(event.GetKey()), Owner: event.GetOwner(),
			Tally:   clicks.Tally{Start: m.minute(), Clicks: people, Bots: 1, Visitors: storetest.Sketch(m.random.Uint64N(300))},
			Details: []clicks.Detail{{Values: clicks.ValuesOf(values, 0), Weight: clicks.Weight{Kept: people, Sum: float64(people)}}},
		})
	}
	m.rows = append(m.rows, rows...)
	return rows
}

func (m *model) erase(t *testing.T, s *Store, n int) {
	t.Helper()
	key := link.KeyOf(m.events[n].GetKey())
	must(t, s.Erase(t.Context(), key.Domain, []string{key.Code}))
	for i := range m.rows {
		if m.rows[i].Key == key {
			m.rows[i].Details = nil
		}
	}
}

func (m *model) put(t *testing.T, s *Store) {
	t.Helper()
	must(t, s.PutLinks(t.Context(), 0, eventlog.Place{}, m.events))
}

// figures are what an answer is made of.
type figures struct {
	Clicks, Bots, Visitors, Imported uint64
	All                              clicks.Weight
	Campaigns                        map[string]clicks.Weight
	ByLink                           map[link.Key]float64
}

func (m *model) figures(t *testing.T, query *store.Query) figures {
	var want figures
	var visitors clicks.Visitors
	var shares clicks.Shares
	var credits store.Summary
	selects := func(owner string) bool {
		return query.Among != nil && (query.Among.Owner == "" || query.Among.Owner == owner)
	}
	for _, r := range m.rows {
		if r.Key != query.Key && !selects(r.Owner) || !clicks.Within(query.Tallies, r.Start) {
			continue
		}
		want.Clicks += r.Clicks
		want.Bots += r.Bots
		must(t, visitors.Add(r.Visitors))
		credit := 0.0
		for _, detail := range r.Details {
			want.All = want.All.Plus(detail.Weight)
			if query.Filter.Matches(&detail.Values) {
				shares.AddDetail(&detail)
				credit += detail.Weight.Sum
			}
		}
		if query.Filter.Empty() {
			credit = float64(r.Clicks)
		}
		if query.Among != nil {
			credits.Credit(r.Key, credit)
		}
	}
	for _, event := range m.events {
		if selects(event.GetOwner()) {
			want.Imported += event.GetImportedClicks()
		}
	}
	want.Visitors, want.Campaigns, want.ByLink = visitors.Estimate(), shares[dimension.UTMCampaign], credits.ByLink
	return want
}

func readFigures(t *testing.T, s *Store, query *store.Query) (got figures) {
	t.Helper()
	var visitors clicks.Visitors
	summary, err := s.Read(t.Context(), *query, func(tally clicks.Tally) error {
		got.Clicks += tally.Clicks
		got.Bots += tally.Bots
		return visitors.Add(tally.Visitors)
	})
	must(t, err)
	got.Visitors, got.Imported, got.All = visitors.Estimate(), summary.Imported, summary.All
	got.Campaigns, got.ByLink = summary.Shares[dimension.UTMCampaign], summary.ByLink
	return got
}

// compare asks for the whole time, and for a random part of it.
func (m *model) compare(t *testing.T, s *Store, when string) {
	t.Helper()
	bounds := []clicks.Minute{m.minute(), m.minute(), m.minute(), modelEnd}
	for i, bound := range bounds {
		if bound < modelMinutes {
			bounds[i] = bound.Floor(clicks.Quarter)
		}
	}
	slices.Sort(bounds)
	one := link.KeyOf(m.events[m.random.IntN(len(m.events))].GetKey())
	for _, query := range []store.Query{{Key: one}, {Among: &store.Selection{}}, {Among: &store.Selection{Owner: "ana"}}} {
		for _, query.Filter = range []clicks.Filter{{}, {dimension.Country: "DE"}} {
			for _, spans := range [][]clicks.Span{clicks.Cover(epoch, epoch+3*period), clicks.Cover(slices.Compact(slices.Clone(bounds))...)} {
				query.Tallies, query.Detail = spans, spans
				if got, want := fmt.Sprint(readFigures(t, s, &query)), fmt.Sprint(m.figures(t, &query)); got != want {
					t.Fatalf("%s, %v %+v %q in %v:\n got %s\nwant %s", when, query.Key, query.Among, query.Filter, spans, got, want)
				}
			}
		}
	}
}

func maintain(t *testing.T, s *Store) {
	t.Helper()
	must(t, s.Maintain(t.Context(), clicks.Horizon{Minutes: modelMinutes}))
}
