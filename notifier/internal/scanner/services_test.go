package scanner

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"waypost/notifier/internal/outbound"
	pb "waypost/proto"
)

func TestAnswersAreRead(t *testing.T) {
	for _, c := range []struct {
		service    service
		status     int
		body, want string
	}{
		{webRisk{}, 200, `{}`, "clean"},
		{webRisk{}, 200, `{"threat": {"threatTypes": ["MALWARE"], "expireTime": "2030-01-02T03:04:05.123456789Z"}}`, "MALWARE: A destination is suspected of spreading malware"},
		{webRisk{}, 200, `<html>Sign in</html>`, "error: its answer was not Web Risk's JSON"},
		{webRisk{}, 200, ``, "error: its answer was not"},
		{webRisk{}, 302, ``, "error: it answered 302"},
		{webRisk{}, 400, `{"error": {"status": "INVALID_ARGUMENT", "details": [{}, {"reason": "API_KEY_INVALID"}]}}`, "error: it answered 400 INVALID_ARGUMENT (API_KEY_INVALID)"},
		{webRisk{}, 403, `{"error": {"status": "b.example", "message": "b.example"}}`, "error: it answered 403"},

		{hook{}, 200, `{"threat": null}`, "clean"},
		{hook{}, 200, `{"threat": "", "reason": "fine"}`, "clean"},
		{hook{}, 200, `{"threat": "spam"}`, "spam: A scanner reports spam"},
		{hook{}, 200, `{"threat": "spam", "reason": "Seen twice. Sorry:\n\u001bno"}`, "spam: Seen twice. Sorry: no"},
		{hook{}, 200, `{"threat": "spam", "reason": "see (https://b.example/x), b.example or 192.0.2.1"}`, "spam: see … … or …"},
		{hook{}, 200, `{"threat": "x", "reason": "` + strings.Repeat("é", 999) + `"}`, "x: " + strings.Repeat("é", maxReasonBytes/2)},
		{hook{}, 200, `{"malicious": true}`, "error: its answer was not like"},
		{hook{}, 200, `{"threat": true}`, "error: its answer was not like"},
		{hook{}, 204, ``, "error: its answer was not like"},
		{hook{}, 500, `{"threat": null}`, "error: it answered 500"},
	} {
		verdict, err := c.service.read(outbound.Answer{Status: c.status, Body: []byte(c.body)})
		got := "clean"
		if err != nil {
			got = "error: " + err.Error()
		}
		for _, threat := range verdict.threats {
			got = threat.name + ": " + threat.reason
		}
		if !strings.HasPrefix(got, c.want) || strings.Contains(got, "b.example") || len(got) > 300 {
			t.Errorf("%s, %d %.80s: got %q, want %q", c.service.name(), c.status, c.body, got, c.want)
		}
	}
}

func TestWebRiskGetsTheDestinationWholeAndTheKeyInAHeader(t *testing.T) {
	destination := "https://b.example/a%20b?x=1&y=a+b#c"
	request, err := webRisk{address: "http://proxy.example/google", key: "k3y"}.request(t.Context(), destination)
	if err != nil {
		t.Fatal(err)
	}
	if request.URL.Path != "/google/v1/uris:search" || request.URL.Query().Get("uri") != destination || strings.Contains(request.URL.String(), "k3y") {
		t.Errorf("the URL is %s", request.URL)
	}
}

func TestSettingsAreChecked(t *testing.T) {
	for want, settings := range map[string]Settings{
		"needs --scan-hook": {HookToken: "k3y"},
		"--scan-rate":       {HookURL: "http://a.example", Rate: math.NaN()},
		"--scan-hook must":  {HookURL: "a.example/k3y", Rate: 1},
		"--web-risk-url":    {WebRiskKey: "k3y", WebRiskURL: "http://a.example?key=k3y", Rate: 1},
		"ASCII":             {WebRiskKey: "k3y\n", WebRiskURL: "http://a.example", Rate: 1},
	} {
		if err := settings.Check(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "k3y") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	off := Settings{WebRiskURL: "http://a.example"}
	if off.Check() != nil || New(Config{Settings: off}) != nil {
		t.Error("scanning is not off without a key")
	}
}

func TestVerdictsExpireAndAreBounded(t *testing.T) {
	var cache verdicts
	now := time.Now()
	cache.put(digest{1}, verdict{}, now)
	cache.put(digest{2}, verdict{expires: now.Add(time.Minute)}, now)
	cache.put(digest{3}, verdict{expires: now.Add(time.Hour)}, now)
	for age, want := range map[time.Duration]string{0: "[1 2 3]", time.Minute: "[1 3]", verdictLife: "[]"} {
		var known []int
		for i := range byte(5) {
			if _, found := cache.get(digest{i}, now.Add(age)); found {
				known = append(known, int(i))
			}
		}
		if fmt.Sprint(known) != want {
			t.Errorf("after %s it knows %v, want %s", age, known, want)
		}
	}
	for i := range 2 * maxVerdicts {
		cache.put(digest{byte(i), byte(i >> 8), byte(i >> 16)}, verdict{}, now)
	}
	if held := len(cache.newer) + len(cache.older); held > maxVerdicts {
		t.Errorf("it holds %d", held)
	}
}

func TestAClickedLinkIsQueuedOnceADay(t *testing.T) {
	c, now := newClicked(), time.Now()
	tally := func(owner, code string, people uint64) []*pb.FeedTally {
		return []*pb.FeedTally{{Key: &pb.LinkKey{Code: code}, Owner: owner, Clicks: people, BotClicks: 1}}
	}
	drain := func() (codes []string) {
		for key, found := c.first(); found; key, found = c.first() {
			codes = append(codes, key.Code)
			c.drop()
		}
		return codes
	}
	for _, step := range []struct {
		hours  int
		people uint64
		queued int
	}{{0, 0, 0}, {0, 1, 1}, {0, 1, 0}, {23, 1, 0}, {25, 1, 1}, {26, 1, 0}} {
		c.add(tally("ana", "a", step.people), now.Add(time.Duration(step.hours)*time.Hour))
		if got := drain(); len(got) != step.queued {
			t.Errorf("%+v queued %v", step, got)
		}
	}

	for i := range maxWaitingPerOwner + 1 {
		c.add(tally("ana", fmt.Sprint(i), 1), now)
	}
	c.add(tally("ben", "b", 1), now)
	if got := drain(); len(got) != maxWaitingPerOwner+1 || got[maxWaitingPerOwner] != "b" {
		t.Errorf("one owner's many links left %d in the queue", len(got))
	}
	c.add(tally("ana", fmt.Sprint(maxWaitingPerOwner), 1), now)
	if len(drain()) != 1 {
		t.Error("a link that found no room did not come back with its next click")
	}
}

func TestOneOwnersClickedLinksLeaveRoomForOthers(t *testing.T) {
	c, now := newClicked(), time.Now()
	queues := func(owner, code string) bool {
		c.add([]*pb.FeedTally{{Key: &pb.LinkKey{Code: code}, Owner: owner, Clicks: 1}}, now)
		_, queued := c.first()
		if queued {
			c.drop()
		}
		return queued
	}
	taken := 0
	for queues("ana", strconv.Itoa(taken)) {
		taken++
	}
	if taken != maxClicked/2 || !queues("ben", "b") {
		t.Errorf("after %d links of one owner, there is no room", taken)
	}
}
