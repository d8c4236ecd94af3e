package load

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func valid() Config {
	return Config{
		Scenario: "steady", Targets: []string{"http://[::1]:1"}, Server: "http://localhost:2", Key: "key",
		Rate: 100, Duration: time.Second, Links: 2, Visitors: 10, Connections: 1, Progress: io.Discard,
	}
}

func TestATargetOffLoopbackNeedsTheFlag(t *testing.T) {
	for _, address := range []string{"http://192.0.2.1", "https://s.example", "http://127.0.0.1.example"} {
		config := valid()
		config.Targets = []string{address}
		if _, err := config.check(); !strings.Contains(fmt.Sprint(err), "--allow-remote") {
			t.Errorf("%s: got %v", address, err)
		}
		config.AllowRemote = true
		if _, err := config.check(); err != nil {
			t.Error(err)
		}
	}
}

func TestTheScheduleDoesNotWaitForAStalledServer(t *testing.T) {
	scheduled := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-scheduled
		w.WriteHeader(http.StatusFound)
	}))
	defer server.Close()
	target, _ := url.Parse(server.URL)
	chosen := 0
	r := &run{Config: valid(), targets: []*url.URL{target}, codes: []string{"a"}, ledger: newLedger(10)}
	r.scenario.choose = func(*moment) request {
		if chosen++; chosen == r.Rate {
			close(scheduled)
		}
		return request{}
	}
	// The median request was due half a second before the last, and cannot be answered before that one is due.
	if report := r.send(t.Context()); report.Requests != 100 || report.Visits.P50 < 450 {
		t.Fatalf("%d requests, %v", report.Requests, report.Visits)
	}
}

func TestWrongCountsFailARun(t *testing.T) {
	for want, counts := range map[string]Counts{
		"[]":          {People: Count{10, 11}, Unanswered: 1, Visitors: Count{1000, 1020}},
		"lack":        {People: Count{10, 9}, Bots: Count{1, 2}},
		"more clicks": {People: Count{10, 11}},
		"unique":      {Visitors: Count{1000, 950}},
	} {
		report := Report{Requests: 1, Counts: counts}
		if report.judge(valid()); !strings.Contains(fmt.Sprint(report.Failures), want) {
			t.Errorf("%+v: got %v", counts, report.Failures)
		}
	}
}
