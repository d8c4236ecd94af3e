package cli

import (
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
)

func TestWatchSumsUpTheLinksThatItDoesNotName(t *testing.T) {
	tick := api.Tick{Clicks: 150}
	for _, code := range []string{"a", "b", "c", "d", "e", "f"} {
		tick.Links = append(tick.Links, api.TopLink{Code: api.Code{Code: code}, Clicks: 2})
	}
	if got, want := clickedLinks(tick), "a 2, b 2, c 2, d 2, e 2, and 140 on other links"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheChartGoesOnToAnEditAfterTheLastClick(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 6, n, 0, 0, 0, 0, time.UTC) }
	stats := &api.Stats{
		Interval: "day", To: day(5),
		Series: []api.SeriesPoint{{Start: day(1)}, {Start: day(2), Clicks: 3}, {Start: day(3)}, {Start: day(4)}},
		Edits: []api.EditMark{
			{At: day(3), Change: "edited", Fields: []string{"title", "long_url"}},
			{At: day(3).Add(time.Hour), Change: "deleted", Fields: []string{"deleted"}},
		},
	}
	var marks []string
	for _, row := range chartRows(stats) {
		marks = append(marks, row[editsColumn])
	}
	if got, want := strings.Join(marks, "|"), "EDITS ◆||◆ deleted, long_url, title"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
