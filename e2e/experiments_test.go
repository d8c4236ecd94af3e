package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// splitBetween is a rule whose variants each lead to a path of their name.
func splitBetween(names ...string) api.Rule {
	var rule api.Rule
	for _, name := range names {
		rule.Split = append(rule.Split, api.Variant{Name: name, LongURL: "https://example.org/" + name})
	}
	return rule
}

// sendVisitors has different people click once each, and gives their clicks' tokens by variant.
func (u *user) sendVisitors(code string, count int) map[string][]string {
	u.t.Helper()
	tokens := map[string][]string{}
	for i := range count {
		response := u.visit(rig.Request{Target: "/" + code, Header: rig.Header{"User-Agent": fmt.Sprint(rig.BrowserAgent, i)}})
		to, err := url.Parse(response.Location())
		check(u.t, err)
		variant := strings.TrimPrefix(to.Path, "/")
		tokens[variant] = append(tokens[variant], to.Query().Get("wp_click"))
	}
	return tokens
}

func TestVariantsAreTalliedOnceAndErased(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana := newUser(t, system)
	const trace = "zqxvariant"
	code := ana.create(api.NewLink{LongURL: somewhere, Options: api.Options{Rules: []api.Rule{splitBetween("a", trace)}}}).Code
	ana.sendVisitors(code, 40)
	visits := ana.sendVisitors(code, 40)
	stats := ana.awaitClicks(code, 80, 0)
	for i, name := range []string{"a", trace} {
		visitors := uint64(len(visits[name]))
		equal(t, "a variant", stats.Variants[i], api.VariantStats{Value: name, Rule: "rule-1", Clicks: 2 * visitors, UniqueVisitors: visitors})
	}
	equal(t, "verdict", stats.Verdict.Detail, "Too few conversions to tell.")
	for _, who := range []*client.Client{ana.Client, system.Admin()} {
		all, err := who.Stats(t.Context(), "")
		check(t, err)
		equal(t, "clicks and links in all", []int{int(all.Clicks), len(all.TopLinks), len(all.Variants)}, []int{80, 1, 0})
	}
	refused(t, failure(newUser(t, system).Stats(t.Context(), code)), http.StatusNotFound, "", "no link")

	check(t, failure(system.Admin().Erase(t.Context(), code)))
	awaitErasures(t, system)
	found, err := system.FilesHolding(trace)
	check(t, err)
	equal(t, "files with the variant's name", found, nil)
	equal(t, "variants after the erasure", ana.awaitClicks(code, 80, 0).Variants, nil)
}

func TestAVerdictCountsFromTheLastChangeToItsSplit(t *testing.T) {
	ana := begin(t)
	rule := splitBetween("a", "b")
	code := ana.create(api.NewLink{LongURL: somewhere, Options: api.Options{TrackConversions: new(true), Rules: []api.Rule{rule}}}).Code
	tokens := ana.sendVisitors(code, 60)["b"]
	for i, token := range append(tokens, tokens[0]) {
		check(t, ana.convert(api.NewConversion{Click: token, Event: "signup", ID: fmt.Sprint(i)}))
	}
	converted := uint64(len(tokens))
	testkit.Eventually(t, func() error {
		if stats := ana.stats(code); stats.Clicks != 60 || stats.Variants[1].Conversions != converted+1 {
			return fmt.Errorf("the variants are %v", stats.Variants)
		}
		return nil
	})
	ana.edit(code, api.Edit{Title: new("No new experiment")})
	verdict := ana.stats(code, client.Param("from", "2020-01-01"), client.Param("to", "2020-02-01")).Verdict
	equal(t, "winner and its converting clicks", []any{verdict.Winner, verdict.Variants[1].Converted}, []any{new("b"), converted})
	waypost := cliOf(t, ana.Key)
	contains(t, waypost("stats", code), `"b" wins: 100% of its visitors reached signup`)
	contains(t, waypost("stats", code, "--goal", "sale"), "Too few conversions")
	contains(t, waypost("stats", code, "--csv"), fmt.Sprintf("split,b,%d,,%[1]d,,,%d", converted, converted+1), `verdict,"rule-1: ""b"" wins`)

	rule.Split[0].Weight = new(uint32(2))
	edited := ana.edit(code, api.Edit{Options: api.Options{Rules: []api.Rule{rule}}})
	verdict = ana.stats(code).Verdict
	equal(t, "after a new weight", []any{verdict.Detail, verdict.Since}, []any{"Too few conversions to tell.", edited.UpdatedAt})
}

func TestStatsCoverSeveralSplitsUpToABound(t *testing.T) {
	ana := begin(t)
	var rules []api.Rule
	for i := range 6 {
		rule := splitBetween(make([]string, 20)...)
		rule.Query = map[string]string{"rule": fmt.Sprint(i)}
		rules = append(rules, rule)
	}
	code := ana.create(api.NewLink{LongURL: somewhere, Options: api.Options{Rules: rules}}).Code
	ana.click(code+"?rule=1", nil)
	stats := ana.awaitClicks(code, 1, 0)
	byRule := map[string]uint64{}
	for _, variant := range stats.Variants {
		byRule[variant.Rule] += variant.Clicks
	}
	equal(t, "clicks", byRule, map[string]uint64{"rule-1": 0, "rule-2": 1, "rule-3": 0, "rule-4": 0, "rule-5": 0})
	contains(t, stats.OtherVerdicts[4].Detail, "Not judged", "100 variants")
}

func TestStatsMarkTheEditsInTheirRange(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	equal(t, "edits of a new link", ana.stats(code).Edits, nil)
	edited := ana.edit(code, api.Edit{LongURL: new(somewhere + "else"), Title: new("Else")})
	ana.click(code, nil)
	edits := ana.awaitClicks(code, 1, 0).Edits
	equal(t, "edits", edits, []api.EditMark{{At: edited.UpdatedAt, Version: 2, Change: "edited", Fields: []string{"long_url", "title"}}})
	equal(t, "edits of long ago", ana.stats(code, client.Param("from", "2020-01-01"), client.Param("to", "2020-02-01")).Edits, nil)
	contains(t, cliOf(t, ana.Key)("stats", code), "◆ long_url, title", "region that served")
}
