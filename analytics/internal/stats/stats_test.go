package stats

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/sqlitestore"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

var (
	menu = link.Key{Code: "menu"}
	now  = time.Date(2026, 11, 20, 10, 7, 30, 0, time.UTC)
)

// reporter holds rows, rolled up and expired as of now.
func reporter(t *testing.T, rows ...store.Row) func(*pb.StatsQuery) *pb.Stats {
	db, err := sqlitestore.Open(t.Context(), filepath.Join(t.TempDir(), "analytics.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	r := Reporter{Store: db, DetailRetention: 10 * 24 * time.Hour, Mesh: &mesh.Mesh{Origins: []*mesh.Origin{{Region: mesh.Region{Name: "eu"}}}}}
	if err := db.Append(t.Context(), 0, store.Progress{Step: 1}, rows); err != nil {
		t.Fatal(err)
	}
	if err := db.Maintain(t.Context(), clicks.HorizonAt(now, r.DetailRetention)); err != nil {
		t.Fatal(err)
	}
	return func(query *pb.StatsQuery) *pb.Stats {
		t.Helper()
		query.Key = menu.Proto()
		answer, err := r.Report(t.Context(), query, now)
		if err != nil {
			t.Fatalf("%v: %v", query, err)
		}
		return answer
	}
}

func clicked(at string, count uint64, country string) store.Row {
	when, _ := time.Parse("2006-01-02T15:04Z", at)
	return store.Row{
		Key: menu, Tally: clicks.Tally{Start: clicks.MinuteOf(when), Clicks: count, Visitors: storetest.Sketch(1)},
		Details: []clicks.Detail{{
			Values: clicks.ValuesOf(&pb.Dimensions{Country: country}, 0), Weight: clicks.Weight{Kept: count, Sum: float64(count)},
		}},
	}
}

func seriesOf(answer *pb.Stats) (points []string) {
	for _, point := range answer.GetSeries() {
		points = append(points, fmt.Sprint(point.GetStart().AsTime().Format("01-02T15:04Z "), point.GetClicks()))
	}
	return points
}

func rowsOf(answer *pb.Stats, id dimension.ID) (rows string) {
	for _, row := range answer.GetBreakdowns()[id].GetRows() {
		rows += fmt.Sprintf("%s=%d ", row.GetValue(), row.GetClicks())
	}
	return rows
}

func TestDaysAreThoseOfTheZone(t *testing.T) {
	report := reporter(t, clicked("2026-06-01T18:45Z", 1, ""),
		clicked("2026-03-28T23:00Z", 1, ""), clicked("2026-03-29T21:59Z", 10, ""), clicked("2026-03-29T22:00Z", 100, ""),
		clicked("2026-10-24T22:00Z", 1, ""), clicked("2026-10-25T22:59Z", 10, ""), clicked("2026-10-25T23:00Z", 100, ""))
	for _, c := range []struct {
		zone, from, to string
		total          uint64
		series         []string
	}{
		{"Asia/Kolkata", "2026-06-01", "2026-06-02", 0, []string{"05-31T18:30Z 0"}},
		{"Asia/Kolkata", "2026-06-02", "2026-06-03", 1, []string{"06-01T18:30Z 1"}},
		{"Asia/Kolkata", "2026-06-01", "2026-06-03", 1, []string{"05-31T18:30Z 0", "06-01T18:30Z 1"}},
		{"UTC", "2026-06-01", "2026-06-03", 1, []string{"06-01T00:00Z 1", "06-02T00:00Z 0"}},
		{"Europe/Berlin", "2026-03-29", "2026-03-31", 111, []string{"03-28T23:00Z 11", "03-29T22:00Z 100"}},
		{"Europe/Berlin", "2026-10-25", "2026-10-27", 111, []string{"10-24T22:00Z 11", "10-25T23:00Z 100"}},
	} {
		answer := report(&pb.StatsQuery{Tz: c.zone, From: c.from, To: c.to, Interval: "day"})
		if answer.GetClicks() != c.total || !slices.Equal(seriesOf(answer), c.series) {
			t.Errorf("%+v: got %d in %q", c, answer.GetClicks(), seriesOf(answer))
		}
	}
}

func TestFiltersAndExpiredDetail(t *testing.T) {
	report := reporter(t, clicked("2026-11-01T12:00Z", 7, "DE"), clicked("2026-11-19T12:00Z", 3, "DE"), clicked("2026-11-20T09:00Z", 2, "FR"))
	all := report(&pb.StatsQuery{Window: "30d"})
	if got := rowsOf(all, dimension.Country) + rowsOf(all, dimension.Region); got != "unknown=7 DE=3 FR=2 unknown=7 eu=5 " || all.GetSampled() {
		t.Errorf("got %q, sampled %t", got, all.GetSampled())
	}
	de := report(&pb.StatsQuery{Window: "30d", Filters: map[string]string{"country": "de", "region": "eu"}})
	if de.GetClicks() != 3 || de.UniqueVisitors != nil || rowsOf(de, dimension.Country) != "DE=3 " || !slices.Contains(seriesOf(de), "11-19T00:00Z 3") {
		t.Errorf("filtered: %v", de)
	}
	if from := de.GetFrom().AsTime().Format(time.RFC3339); from != "2026-11-10T10:00:00Z" {
		t.Errorf("the filtered range begins at %s, and not with the detail", from)
	}
}

func TestSeriesAndBreakdownsAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	var rows []store.Row
	for range 120 {
		row := store.Row{Key: menu, Tally: clicks.Tally{
			Start: clicks.MinuteOf(now) - clicks.Minute(random.IntN([]int{100, 5000, 30_000}[random.IntN(3)])), Clicks: random.Uint64N(30),
		}}
		rate := []float64{1, 0.7, 0.1, 0}[random.IntN(4)]
		for range row.Clicks {
			if random.Float64() < rate {
				d := &pb.Dimensions{Country: []string{"DE", "FR", ""}[random.IntN(3)], Referrer: fmt.Sprint(random.IntN(400))}
				row.Details = append(row.Details, clicks.Detail{
					Values: clicks.ValuesOf(d, 0), Weight: clicks.Weight{Kept: 1, Sum: 1 / rate, Variance: (1/rate - 1) / rate},
				})
			}
		}
		rows = append(rows, row)
	}
	report := reporter(t, rows...)
	for range 40 {
		query := &pb.StatsQuery{
			Window: fmt.Sprint(1+random.IntN(25), []string{"m", "h", "d"}[random.IntN(3)]),
			Tz:     []string{"UTC", "Asia/Kathmandu", "America/St_Johns"}[random.IntN(3)],
		}
		if random.IntN(3) == 0 {
			query.Filters = map[string]string{"country": "DE"}
		}
		answer := report(query)
		var exact, inSeries uint64
		for _, row := range rows {
			if !row.Start.Time().Before(answer.GetFrom().AsTime()) {
				exact += row.Clicks
			}
		}
		for _, point := range answer.GetSeries() {
			inSeries += point.GetClicks()
		}
		if total := answer.GetClicks(); inSeries != total || total > exact || query.Filters == nil && total != exact {
			t.Errorf("%v: total %d, series %d, stored %d", query, total, inSeries, exact)
		}
		for _, breakdown := range answer.GetBreakdowns() {
			var sum uint64
			for _, row := range breakdown.GetRows() {
				sum += row.GetClicks()
			}
			if sum != answer.GetClicks() || len(breakdown.GetRows()) > listedValues+2 {
				t.Errorf("%v: %d rows of %s add up to %d of %d", query, len(breakdown.GetRows()), breakdown.GetDimension(), sum, answer.GetClicks())
			}
		}
	}
}

func TestCountsOnlyGivesTheSameSeriesWithoutVisitors(t *testing.T) {
	report := reporter(t, clicked("2026-11-20T10:01Z", 9000, "DE"), clicked("2026-11-20T10:05Z", 3, "FR"))
	whole := report(&pb.StatsQuery{Window: "10m", TotalsOnly: true})
	counts := report(&pb.StatsQuery{Window: "10m", TotalsOnly: true, CountsOnly: true})
	if counts.GetClicks() != 9003 || !slices.Equal(seriesOf(counts), seriesOf(whole)) {
		t.Errorf("got %d clicks in %v, want 9003 in %v", counts.GetClicks(), seriesOf(counts), seriesOf(whole))
	}
	if counts.UniqueVisitors != nil || whole.UniqueVisitors == nil {
		t.Errorf("visitors: %v with counts_only, and %v without", counts.UniqueVisitors, whole.UniqueVisitors)
	}
}
