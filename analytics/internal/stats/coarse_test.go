package stats

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/sqlitestore"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

func TestCoarseningKeepsClicksExactAndCountsVisitorsByWholeDays(t *testing.T) {
	db, err := sqlitestore.Open(t.Context(), filepath.Join(t.TempDir(), "analytics.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	// Each quarter of an hour has a click. The days have 1, 2, 3 and 4 visitors, none of whom returns.
	first := clicks.MinuteOf(time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC))
	var rows []store.Row
	for quarter := range uint64(4 * 96) {
		day := quarter / 96
		tally := clicks.Tally{Start: first + clicks.Minute(quarter)*clicks.Quarter, Clicks: 1, Visitors: storetest.Sketch(10*day + quarter%(day+1))}
		rows = append(rows, store.Row{Key: menu, Owner: "ana", Tally: tally})
		// Bots make the rows enough for the owner to have buckets.
		rows = append(rows, store.Row{Key: menu, Owner: "ana", Tally: clicks.Tally{Start: tally.Start + 1, Bots: 1}})
	}
	if err := db.Append(t.Context(), 0, store.Progress{Step: 1}, rows); err != nil {
		t.Fatal(err)
	}
	horizon := clicks.HorizonAt(now, 0)
	horizon.FineVisitors = first + 3*clicks.Day
	if err := db.Maintain(t.Context(), horizon); err != nil {
		t.Fatal(err)
	}
	r := Reporter{Store: db, DetailRetention: time.Hour, Mesh: new(mesh.Mesh)}
	for want, query := range map[string]*pb.StatsQuery{
		"10: 96/1 96/2 96/3 96/4": {From: "2026-09-01", To: "2026-09-05", Interval: "day"},
		"3: 80/1 80/2":            {From: "2026-09-01T04:00:00Z", To: "2026-09-02T20:00:00Z", Interval: "day", Tz: "UTC"},
		"9: 96/2 96/7":            {From: "2026-09-02", To: "2026-09-04", Interval: "day", Tz: "America/New_York"},
		"7: 4/- 4/4":              {From: "2026-09-03T23:00:00Z", To: "2026-09-04T01:00:00Z", Interval: "hour"},
	} {
		for _, among := range []*pb.LinkSelection{nil, {Owner: "ana"}} {
			query.Key, query.Among = menu.Proto(), among
			answer, err := r.Report(t.Context(), query, now)
			if err != nil {
				t.Fatal(err)
			}
			got := fmt.Sprint(answer.GetUniqueVisitors(), ":")
			for _, point := range answer.GetSeries() {
				visitors := "-"
				if point.UniqueVisitors != nil {
					visitors = fmt.Sprint(point.GetUniqueVisitors())
				}
				got += fmt.Sprint(" ", point.GetClicks(), "/", visitors)
			}
			if got != want {
				t.Errorf("%v: got %s, want %s", query, got, want)
			}
		}
	}
}
