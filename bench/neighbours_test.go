package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheSecondOwnerIsJudgedByItsWorstCall(t *testing.T) {
	seen := func(visit, stats float64) observation {
		return observation{calls: []callFigures{{name: "visit", p99: visit}, {name: "stats", p99: stats}}}
	}
	alone := seen(1, 60)
	for _, c := range []struct {
		visit, stats float64
		worst        string
		met          bool
	}{
		{99, 170, "visit", true},
		{101, 170, "visit", false},
		{50, 179, "stats", true},
		{50, 181, "stats", false},
	} {
		got := seen(c.visit, c.stats).worstCallRow("input", alone)
		if got.met != c.met || !strings.Contains(got.what, "("+c.worst+")") {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
}

func TestAFailureOrTooFewCallsMissTheTarget(t *testing.T) {
	for call, met := range map[callFigures]bool{{made: 100}: true, {made: 99}: false, {made: 1000, failed: 1}: false} {
		if got := (observation{calls: []callFigures{call, {made: 1000}}}).failuresRow("input"); got.met != met {
			t.Errorf("%+v gave %+v", call, got)
		}
	}
}

func TestAQuietOvertimeDoesNotHideABadTurn(t *testing.T) {
	latencies := make([]time.Duration, 1000)
	latencies[3], latencies[4] = time.Second, time.Second
	if got := undilutedP99(latencies, 100); got != 1000 {
		t.Errorf("the p99 is %v ms", got)
	}
}

func TestAnInputMustReallyRun(t *testing.T) {
	for _, c := range []struct {
		answers          statusCounts
		together, served bool
	}{
		{statusCounts{200: 1, 429: 9}, false, true},
		{statusCounts{429: 9}, false, false},
		{statusCounts{429: 9}, true, true},
		{statusCounts{200: 9, 503: 1}, true, false},
		{statusCounts{}, true, false},
	} {
		if got := (turn{together: c.together}).served(c.answers, 200); got != c.served {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func TestOnlyExactUsesPass(t *testing.T) {
	const limit = 10
	for _, c := range []struct {
		answers statusCounts
		uses    int
		exact   bool
	}{
		{statusCounts{302: 10, 410: 5}, 10, true},
		{statusCounts{302: 9}, 9, true},
		{statusCounts{302: 11}, 11, false},
		{statusCounts{302: 9, 410: 5}, 9, false},
		{statusCounts{302: 9}, 10, false},
		{statusCounts{302: 10, 503: 1}, 10, false},
	} {
		if got := exactUses(c.answers, c.uses, limit); got != c.exact {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func TestStaggeredCallersKeepTheirRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := callers{count: 200, every: 5 * time.Second, staggered: true}.repeat(t.Context(), 8*time.Second, func() int {
			time.Sleep(4 * time.Second)
			return 303
		})
		if answers[303] != 8*40 {
			t.Errorf("got %s", answers)
		}
	})
}
