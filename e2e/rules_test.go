package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"

func (u *user) with(options api.Options) string {
	u.t.Helper()
	return u.create(api.NewLink{LongURL: somewhere, Options: options}).Code
}

func TestTheFirstMatchingRuleWins(t *testing.T) {
	u := begin(t)
	code := u.create(api.NewLink{LongURL: somewhere, CacheTTLSeconds: new(uint32(60)), Options: api.Options{Rules: []api.Rule{
		{Name: "past", To: new(time.Now().Add(-time.Hour)), LongURL: somewhere + "past"},
		{Name: "app", Country: api.AnyOf{"de", "UK"}, OS: api.AnyOf{"ios"}, LongURL: somewhere + "app"},
		{Device: api.AnyOf{"Mobile"}, LongURL: somewhere + "mobile"},
		{Language: api.AnyOf{"pt"}, LongURL: somewhere + "pt"},
		{Query: map[string]string{"ref": "a b"}, LongURL: somewhere + "ref"},
	}}}).Code
	for _, c := range []struct {
		query  string
		header rig.Header
		want   string
	}{
		{"", rig.Header{"User-Agent": iPhone, countryHeader: "GB"}, "app"},
		{"", rig.Header{"User-Agent": iPhone, countryHeader: "FR", "Accept-Language": "pt"}, "mobile"},
		{"", rig.Header{countryHeader: "DE", "Accept-Language": "en;q=0.8, pt-BR"}, "pt"},
		{"", rig.Header{"Accept-Language": "en, pt;q=0.9"}, ""},
		{"?ref=a+b", nil, "ref?ref=a+b"},
		{"?ref=b", nil, "?ref=b"},
	} {
		response := u.visit(rig.Request{Target: "/" + code + c.query, Header: c.header})
		equal(t, fmt.Sprint(c), response.Location(), somewhere+c.want)
		equal(t, "caching of an answer that depends on the visitor", response.Header.Get("Cache-Control"), "no-store")
	}
	route, err := u.DryRun(t.Context(), code, client.Param("user_agent", iPhone), client.Param("country", "FR"))
	check(t, err)
	equal(t, "dry run", []any{route.Status, route.Location, route.Variant, route.Visitor.OS}, []any{302, somewhere + "mobile", "rule-1", "iOS"})
	contains(t, strings.Join(route.Steps, "\n"), `"past" is skipped: the time`, `"app" is skipped: the country`, `"rule-1" matches`)
	equal(t, "variants", shares(u.awaitClicks(code, 6, 0), "variant"), map[string]uint64{"app": 1, "rule-1": 1, "rule-2": 1, "rule-3": 1, "none": 2})
}

func TestWrongRulesAreRefused(t *testing.T) {
	u := begin(t)
	for rules, want := range map[string][2]string{
		`[{"contry": "DE", "long_url": "example.org"}]`:                       {"rules", `"contry"`},
		`[{"country": "Germany", "long_url": "example.org"}]`:                 {"rules[0]", "two-letter"},
		`[{"hours": "9-5", "long_url": "example.org"}]`:                       {"rules[0]", "09:00-17:00"},
		`[{"country": "DE"}]`:                                                 {"rules[0]", "long_url or split"},
		`[{"split": [{"long_url": "javascript:x"}]}]`:                         {"rules[0].split[0].long_url", "never allowed"},
		`[{"split": [{"long_url": "a.example", "weight": "1"}]}]`:             {"rules", "whole number"},
		`[{"long_url": "a.example"}, {"long_url": "https://s.example/loop"}]`: {"rules[1].long_url", "loop"},
		"[" + strings.Repeat(`{"long_url": "a.example"},`, 50) + "{}]":        {"rules", "limit is 50"},
	} {
		response := u.send(rig.Request{Method: http.MethodPost, Target: "/v1/shorten", Body: `{"long_url": "example.org", "rules": ` + rules + `}`})
		refused(t, problemIn(response), 422, want[0], want[1])
	}
}

func TestASplitKeepsEachVisitorOnOneSide(t *testing.T) {
	u := begin(t)
	code := u.with(api.Options{Rules: []api.Rule{{Split: []api.Variant{
		{LongURL: somewhere + "a", Weight: new(uint32(3))}, {LongURL: somewhere + "b"}, {LongURL: somewhere + "c", Weight: new(uint32(0))},
	}}}})
	sides := map[string]uint64{}
	for i := range 200 {
		request := rig.Request{Target: "/" + code, Header: rig.Header{"X-Forwarded-For": fmt.Sprint("203.0.113.", i)}}
		first := u.visit(request).Location()
		equal(t, "the second visit", u.visit(request).Location(), first)
		sides[strings.TrimPrefix(first, somewhere)] += 2
	}
	// Six standard deviations either way.
	if sides["b"] < 26 || sides["b"] > 174 || sides["a"]+sides["b"] != 400 {
		t.Errorf("3 to 1 gave %v", sides)
	}
	equal(t, "variants", shares(u.awaitClicks(code, 400, 0), "variant"), sides)
}

func TestUTMFieldsComeFromTheVisitTheLinkOrTheDestination(t *testing.T) {
	u := begin(t)
	code := u.create(api.NewLink{
		LongURL: somewhere + "?utm_source=page&utm_medium=page#top", Options: api.Options{UTM: &api.UTM{Source: "a&b", Campaign: "link"}},
	}).Code
	u.leadsTo("/"+code, somewhere+"?utm_medium=page&utm_source=a%26b&utm_campaign=link#top")
	u.leadsTo("/"+code+"?utm_source=visit", somewhere+"?utm_medium=page&utm_campaign=link&utm_source=visit#top")
	equal(t, "sources", shares(u.awaitClicks(code, 2, 0), "utm_source"), map[string]uint64{"a&b": 1, "visit": 1})
}

func TestTheFallbackCoversTheTimeBeforeTheStart(t *testing.T) {
	u := begin(t)
	code := u.with(api.Options{StartsAt: new(time.Now().Add(time.Hour))})
	u.visitGets(code, http.StatusNotFound)
	u.visitGets(code+"+", http.StatusNotFound)
	u.edit(code, api.Edit{Options: api.Options{FallbackURL: new("example.net/soon")}})
	u.leadsTo("/"+code, "https://example.net/soon")
	if preview := u.visit(rig.Request{Target: "/" + code + "+"}).Body; strings.Contains(preview, somewhere) {
		t.Errorf("the preview tells the destination before its time:\n%s", preview)
	}
	u.edit(code, api.Edit{Clear: []string{"starts_at"}})
	u.leadsTo("/"+code, somewhere)

	u.edit(code, api.Edit{Options: api.Options{StartsAt: new(time.Now().Add(time.Hour))}})
	check(t, failure(shared.Admin().Block(t.Context(), code, "test")))
	u.visitGets(code, http.StatusGone)
	u.visitGets(code+"+", http.StatusGone)
}

func TestThePreviewShowsTheDestinationAsText(t *testing.T) {
	u := begin(t)
	code := u.shorten(somewhere + `?q="><script>`)
	page := u.visit(rig.Request{Target: "/" + code + "+", Header: rig.Header{"Accept": "text/html"}})
	contains(t, page.Body, "example.org/?q=&#34;&gt;&lt;script&gt;")
	if page.Status != http.StatusOK || strings.Contains(page.Body, "<script>") {
		t.Errorf("got %d:\n%s", page.Status, page.Body)
	}
	u.click(code, nil)
	u.awaitClicks(code, 1, 0)

	u.edit(code, api.Edit{Options: api.Options{Rules: []api.Rule{
		{Query: map[string]string{"key": "x"}, LongURL: somewhere + "private"}, {To: new(time.Now().Add(time.Hour)), LongURL: "https://example.net/soon"},
	}}})
	if hidden := u.visit(rig.Request{Target: "/" + code + "+"}); strings.Contains(hidden.Body, "example.net/soon") {
		hides(t, hidden, http.StatusOK)
	} else {
		t.Errorf("the preview is:\n%s", hidden.Body)
	}
}
