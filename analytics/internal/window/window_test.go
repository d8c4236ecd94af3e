package window

import (
	"slices"
	"testing"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/problem"
)

var (
	now     = time.Date(2026, 11, 20, 10, 7, 30, 0, time.UTC)
	horizon = clicks.HorizonAt(now, time.Hour).Minutes
)

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		request            Request
		from, to, interval string
	}{
		{Request{}, "11-19 10:08", "11-20 10:08", "hour"},
		{Request{Window: "15m"}, "11-20 09:53", "11-20 10:08", "minute"},
		{Request{Window: "7d"}, "11-13 10:08", "11-20 10:08", "day"},
		{Request{Window: "30d"}, "10-21 10:00", "11-20 10:08", "day"},
		{Request{Window: "all", Created: now}, "11-20 10:00", "11-20 10:08", "minute"},
		{Request{Window: "30d", DetailFrom: horizon}, "11-12 10:00", "11-20 10:08", "day"},
		{Request{From: "2026-06-02", To: "2026-06-03", Zone: "Asia/Kolkata"}, "06-01 18:30", "06-02 18:30", "hour"},
		{Request{From: "2026-06-02T00:07:00 05:45", To: "2026-06-02T00:01:00Z"}, "06-01 18:15", "06-02 00:15", "hour"},
	} {
		plan, err := Resolve(c.request, now, horizon)
		if err != nil {
			t.Fatalf("%+v: %v", c.request, err)
		}
		from, to := plan.From().Time().Format("01-02 15:04"), plan.To().Time().Format("01-02 15:04")
		if from != c.from || to != c.to || plan.Interval != c.interval {
			t.Errorf("%+v: %s to %s by %s", c.request, from, to, plan.Interval)
		}
	}
}

func TestLengthsOfIntervals(t *testing.T) {
	for _, c := range []struct {
		zone, from, to, interval string
		hours                    []float64
	}{
		{"Europe/Berlin", "2026-03-28", "2026-03-31", "day", []float64{24, 23, 24}},
		{"America/New_York", "2026-10-31", "2026-11-03", "day", []float64{24, 25, 24}},
		{"Australia/Lord_Howe", "2026-04-04", "2026-04-06", "day", []float64{24, 24.5}},
		{"America/Havana", "2024-03-09", "2024-03-11", "day", []float64{24, 23}}, // midnight is skipped
		{"America/Havana", "2024-11-02", "2024-11-04", "day", []float64{24, 25}}, // midnight is repeated
		{"Pacific/Apia", "2011-12-29", "2012-01-01", "day", []float64{24, 24}},   // a date is skipped
		{"Europe/Berlin", "2026-10-25T01:00", "2026-10-25T04:00", "hour", []float64{1, 1, 1, 1}},
		{"Asia/Kathmandu", "2026-06-03", "2026-06-16", "week", []float64{120, 168, 24}},
		{"UTC", "2026-01-31", "2026-03-02", "month", []float64{24, 672, 24}},
	} {
		plan, err := Resolve(Request{Zone: c.zone, From: c.from, To: c.to, Interval: c.interval}, now, horizon)
		var hours []float64
		for i := range plan.Starts {
			hours = append(hours, float64(plan.Bounds[i+1]-plan.Bounds[i])/60)
		}
		if err != nil || !slices.Equal(hours, c.hours) {
			t.Errorf("%+v: got %v, %v", c, hours, err)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	for field, requests := range map[string][]Request{
		"window":   {{Window: "d"}, {Window: "0d"}, {Window: "-1d"}, {Window: "1.5h"}, {Window: "51y"}, {Window: "1d", To: "2026-01-01"}},
		"tz":       {{Zone: "Mars/Base"}, {Zone: "Local"}, {Zone: "../UTC"}},
		"from":     {{From: "yesterday"}, {From: "2027-01-01"}, {From: "0001-01-01"}},
		"to":       {{To: "2026-02-30"}, {To: "2026-01-01", DetailFrom: horizon}},
		"interval": {{Interval: "year"}, {Window: "2d", Interval: "minute"}, {Window: "30d", Interval: "minute"}},
	} {
		for _, request := range requests {
			_, err := Resolve(request, now, horizon)
			if refusal := problem.As(err); refusal == nil || refusal.Field != field {
				t.Errorf("%+v: got %v, want a refusal of %s", request, err, field)
			}
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("30d", "", "", "Asia/Kolkata", "day", int64(0))
	f.Add("all", "", "", "Africa/Monrovia", "", int64(1))
	f.Add("", "2026-03-29", "2026-03-30T02:30", "Europe/Berlin", "hour", int64(0))
	f.Add("", "", "1969-06-01T00:00:00+05:45", "", "week", int64(1<<40))
	f.Fuzz(func(t *testing.T, window, from, to, zone, interval string, created int64) {
		request := Request{Window: window, From: from, To: to, Zone: zone, Interval: interval, Created: time.Unix(created, 0)}
		plan, err := Resolve(request, now, horizon)
		if err != nil {
			if refusal := problem.As(err); refusal == nil || refusal.Field == "" {
				t.Fatalf("%v names no field", err)
			}
			return
		}
		if len(plan.Starts) > MaxPoints || len(plan.Bounds) != len(plan.Starts)+1 || plan.Starts[0] > plan.From() {
			t.Fatalf("bad plan %+v", plan)
		}
		for i, bound := range plan.Bounds {
			if i > 0 && bound <= plan.Bounds[i-1] || bound < horizon && bound%clicks.Quarter != 0 {
				t.Fatalf("bound %d of %v cannot be served", i, plan.Bounds)
			}
		}
	})
}
