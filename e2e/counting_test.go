package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	mastodonAgent = "http.rb/5.1.1 (Mastodon/4.2.10; +https://social.example/)"
	iPhoneAgent   = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
)

func TestHeadsPrefetchesAndCurlAreNotPeople(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	for range 3 {
		equal(t, "HEAD", ana.visit(rig.Request{Method: http.MethodHead, Target: "/" + code}).Status, http.StatusFound)
	}
	ana.awaitClicks(code, 0, 3)
	ana.click(code, rig.Header{"Sec-Purpose": "prefetch"})
	ana.click(code, rig.Header{"User-Agent": "curl/8.5.0"})
	equal(t, "unique visitors", *ana.awaitClicks(code, 0, 5).UniqueVisitors, 0)
}

func TestAStampedeOfPreviewsLeavesThePeopleVisible(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	atOnce(4, func(int) {
		for range 250 {
			if _, err := shared.Visit(t.Context(), rig.Request{Target: "/" + code, Header: rig.Header{"User-Agent": mastodonAgent}}); err != nil {
				t.Error(err)
			}
		}
	})
	for _, address := range []string{"203.0.113.1", "203.0.113.2", "203.0.113.3"} {
		ana.click(code, rig.Header{"X-Forwarded-For": address})
	}
	equal(t, "unique visitors", *ana.awaitClicks(code, 3, 1000).UniqueVisitors, 3)
}

func TestTheVisitorIsTheLastAddressBeforeTheTrustedProxies(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	for _, chain := range []string{"203.0.113.9, 192.0.2.2", "203.0.113.9", "198.51.100.1, 203.0.113.9, 192.0.2.3"} {
		ana.click(code, rig.Header{"X-Forwarded-For": chain})
	}
	equal(t, "unique visitors", *ana.awaitClicks(code, 3, 0).UniqueVisitors, 1)
	ana.click(code, rig.Header{"X-Forwarded-For": "203.0.113.10, 192.0.2.2"})
	equal(t, "unique visitors", *ana.awaitClicks(code, 4, 0).UniqueVisitors, 2)
}

func TestAnUntrustedPeersHeadersAreIgnored(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	ana := newUser(t, ownSystem(t, "--trusted-proxies", "192.0.2.0/24", "--country-header", countryHeader))
	code := ana.shorten(somewhere)
	for _, address := range []string{"203.0.113.1", "203.0.113.2"} {
		ana.click(code, rig.Header{"X-Forwarded-For": address, countryHeader: "DE"})
	}
	stats := ana.awaitClicks(code, 2, 0)
	equal(t, "unique visitors", *stats.UniqueVisitors, 1)
	equal(t, "countries", shares(stats, "country"), map[string]uint64{"unknown": 2})
}

func shares(stats *api.Stats, dimension string) map[string]uint64 {
	clicks := map[string]uint64{}
	for _, row := range stats.Breakdowns[dimension] {
		clicks[row.Value] = row.Clicks
	}
	return clicks
}

func TestBreakdownsAddUpAndFilter(t *testing.T) {
	t.Parallel()
	// Its own system, since other tests' load could make the edge sample.
	ana := newUser(t, ownSystem(t, "--trusted-proxies", "loopback", "--country-header", countryHeader))
	code := ana.shorten(somewhere)
	for range 2 {
		ana.click(code+"?utm_source=mail", rig.Header{countryHeader: "DE", "Referer": "https://news.example/story?id=1"})
	}
	ana.click(code, rig.Header{countryHeader: "FR", "User-Agent": iPhoneAgent})
	ana.click(code, rig.Header{countryHeader: "US", "User-Agent": mastodonAgent})
	stats := ana.awaitClicks(code, 3, 1)
	equal(t, "countries", stats.Breakdowns["country"], []api.BreakdownRow{
		{Value: "DE", Clicks: 2, Low: 2, High: 2}, {Value: "FR", Clicks: 1, Low: 1, High: 1},
	})
	equal(t, "referrers", shares(stats, "referrer"), map[string]uint64{"news.example": 2, "direct": 1})
	equal(t, "devices", shares(stats, "device"), map[string]uint64{"desktop": 2, "mobile": 1})
	equal(t, "sources", shares(stats, "utm_source"), map[string]uint64{"mail": 2, "none": 1})
	equal(t, "regions in as_of", len(stats.AsOf), 1)
	for dimension := range strings.FieldsSeq("country referrer device browser os region utm_source utm_medium utm_campaign trigger variant utm_term utm_content") {
		var sum uint64
		for value, clicks := range shares(stats, dimension) {
			sum += clicks
			filtered := ana.stats(code, client.Param(dimension, value))
			equal(t, dimension+"="+value, filtered.Clicks, clicks)
			equal(t, "unique visitors under a filter", filtered.UniqueVisitors, nil)
		}
		equal(t, "sum by "+dimension, sum, 3)
	}
}

func TestDaysAreThoseOfTheTimeZone(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	before := time.Now()
	ana.click(code, nil)
	ana.awaitClicks(code, 1, 0)
	after := time.Now()
	// At any hour, one of the last two has another date than UTC.
	for _, name := range []string{"Asia/Kolkata", "Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		zone, err := time.LoadLocation(name)
		check(t, err)
		var days []time.Time
		for _, point := range ana.stats(code, client.Param("window", "7d"), client.Param("interval", "day"), client.Param("tz", name)).Series {
			equal(t, "a day's start", point.Start.Format("15:04Z07:00"), before.In(zone).Format("00:00Z07:00"))
			if point.Clicks > 0 {
				days = append(days, point.Start)
			}
		}
		if len(days) != 1 || days[0].After(after) || days[0].Add(24*time.Hour).Before(before) {
			t.Fatalf("%s: a click at %s is on %v", name, before, days)
		}
		for offset, want := range map[int]uint64{-1: 0, 0: 1} {
			day := days[0].AddDate(0, 0, offset)
			equal(t, "total of "+day.String(), ana.stats(code, client.Param("tz", name),
				client.Param("from", day.Format(time.DateOnly)), client.Param("to", day.AddDate(0, 0, 1).Format(time.DateOnly))).Clicks, want)
		}
	}
	for from, hours := range map[string]float64{"2025-03-30": 23, "2025-10-26": 25} {
		series := ana.stats(code, client.Param("tz", "Europe/Berlin"), client.Param("interval", "day"),
			client.Param("from", from), client.Param("to", "2025-11-01")).Series
		equal(t, "hours of "+from, series[1].Start.Sub(series[0].Start).Hours(), hours)
	}
}
