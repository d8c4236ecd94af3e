package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// changesByPage reads a history in pages of a size, and gives each event's changes as JSON.
func (u *user) changesByPage(code, limit string) (all []string) {
	u.t.Helper()
	for cursor := new(string); cursor != nil; {
		page, err := u.History(u.t.Context(), code, client.Param("cursor", *cursor), client.Param("limit", limit))
		check(u.t, err)
		for _, event := range page.Events {
			encoded, err := json.Marshal(event.Changes)
			check(u.t, err)
			all = append(all, string(encoded))
		}
		cursor = page.NextCursor
	}
	return all
}

func TestHistoryNamesEachChangeOnEveryPage(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	ana.edit(code, api.Edit{Title: new("Menu"), Options: api.Options{Password: new("first secret")}})
	ana.edit(code, api.Edit{Options: api.Options{Password: new("second secret")}})
	ana.edit(code, api.Edit{Clear: []string{"password"}})
	check(t, ana.Delete(t.Context(), code))
	check(t, failure(ana.Restore(t.Context(), code, 1)))
	want := []string{
		`[{"field":"long_url","before":null,"after":"https://example.org/"}]`,
		`[{"field":"title","before":null,"after":"Menu"},{"field":"password","before":false,"after":true}]`,
		`[{"field":"password","before":true,"after":true}]`,
		`[{"field":"password","before":true,"after":false}]`,
		`[{"field":"deleted","before":false,"after":true}]`,
		`[{"field":"title","before":"Menu","after":null},{"field":"deleted","before":true,"after":false}]`,
	}
	for _, limit := range []string{"1", "4", "100"} {
		equal(t, "changes in pages of "+limit, ana.changesByPage(code, limit), want)
	}
	contains(t, cliOf(t, ana.Key)("history", code), "title Menu; password set", "password changed", "password removed", "no title (was Menu)")
}

func TestChangesCountTowardsAPagesBytes(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	const edits = 6
	for version := range edits {
		rules := make([]api.Rule, 15)
		for i := range rules {
			rules[i].LongURL = fmt.Sprint(somewhere, version, strings.Repeat("x", 16_000))
		}
		ana.edit(code, api.Edit{Options: api.Options{Rules: rules}})
	}
	if size := len(ana.send(rig.Request{Target: "/v1/links/" + code + "/history"}).Body); size > 2<<20+1024 {
		t.Errorf("a page has %d bytes", size)
	}
	all := ana.changesByPage(code, "100")
	equal(t, "events", len(all), 1+edits)
	contains(t, all[edits], `{"field":"rules[14].long_url","before":"https://example.org/4x`)
}

func TestARuleThatCanNeverApplyGetsAWarning(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	rules := api.Options{Rules: []api.Rule{
		{Country: api.AnyOf{"DE"}, LongURL: somewhere}, {LongURL: somewhere}, {OS: api.AnyOf{"iOS"}, LongURL: somewhere},
	}}
	warnings := func(link *api.Link) (all []string) {
		for _, warning := range link.Warnings {
			all = append(all, warning.Field+" "+warning.Code)
		}
		return all
	}
	ana := newUser(t, shared)
	created := ana.create(api.NewLink{LongURL: somewhere, Options: rules})
	want := []string{"rules[2] shadowed"}
	equal(t, "create", warnings(created), want)
	equal(t, "edit", warnings(ana.edit(created.Code, api.Edit{Title: new("t")})), want)
	equal(t, "get", warnings(ana.get(created.Code)), want)
	endsWith(t, shared.CLI(ana.Key, "get", created.Code), 0, "Warning: Rule 3 can never apply: rule 2 comes first")

	bo := newUser(t, ownSystem(t))
	equal(t, "without a country source", warnings(bo.create(api.NewLink{LongURL: somewhere, Options: rules})),
		[]string{"rules[0] no_country_source", "rules[2] shadowed"})
}

func TestTagsThatDifferOnlyInCaseAreOne(t *testing.T) {
	ana := begin(t)
	link := ana.create(api.NewLink{LongURL: somewhere, Tags: []string{"print", "Straße", "PRINT", "STRASSE"}})
	equal(t, "tags", link.Tags, []string{"print", "Straße"})
	equal(t, "after an edit", ana.edit(link.Code, api.Edit{Tags: []string{"Print", "Straße", "print"}}).Tags, []string{"Print", "Straße"})
}

func TestEditFlagsKeepTheRestOfASetting(t *testing.T) {
	ana := begin(t)
	waypost := cliOf(t, ana.Key)
	code := ana.create(api.NewLink{LongURL: somewhere, Tags: []string{"print", "food"}, Options: api.Options{UTM: &api.UTM{Source: "s", Term: "t"}}}).Code
	flags := []string{"--utm=medium=m", "--utm=campaign=c", "--utm=term=", "--remove-tag=PRINT", "--add-tag=Food,red"}
	atOnce(len(flags), func(i int) { waypost("edit", code, flags[i]) })
	link := ana.get(code)
	equal(t, "utm", link.UTM, api.UTM{Source: "s", Medium: "m", Campaign: "c"})
	equal(t, "tags", link.Tags, []string{"food", "red"})
	fails(t, shared.CLI(ana.Key, "edit", code, "--utm", "medium=x", "--if-version", "1"), "version 6")
	fails(t, shared.CLI(ana.Key, "edit", code, "--add-tag", "a", "--tag", "b"), "contradict")
	fails(t, shared.CLI(ana.Key, "edit", code, "--ttl-days", "0"), "--ttl-days must be")
	waypost("edit", code, "--remove-tag", "food,red")
	equal(t, "tags left", ana.get(code).Tags, []string{})
}

func TestARemovedExtraCodeComesBack(t *testing.T) {
	ana := begin(t)
	waypost, extra := cliOf(t, ana.Key), api.NewCode{Alias: unique("karte")}
	code, other := ana.shorten(somewhere+"menu"), ana.shorten(somewhere)
	added, err := ana.AddCode(t.Context(), code, extra)
	check(t, err)
	check(t, ana.Delete(t.Context(), extra.Alias))
	list, err := ana.Codes(t.Context(), code)
	check(t, err)
	equal(t, "removed codes", list.Removed, []api.RemovedCode{{Code: *added, Version: 2}})
	refused(t, failure(ana.AddCode(t.Context(), other, extra)), http.StatusConflict, "alias", "")

	for range 2 { // The second is a retry.
		check(t, failure(ana.AddCode(t.Context(), code, extra, client.IdempotencyKey("again"))))
	}
	ana.leadsTo("/"+extra.Alias, somewhere+"menu")
	refused(t, failure(ana.AddCode(t.Context(), code, extra)), http.StatusConflict, "alias", "")

	waypost("delete", extra.Alias)
	endsWith(t, shared.CLI(ana.Key, "codes", code), 0, "waypost restore "+added.ShortURL)
	contains(t, waypost("restore", added.ShortURL), somewhere+"menu")
	ana.leadsTo("/"+extra.Alias, somewhere+"menu")
	equal(t, "the link's own version", ana.get(code).Version, 1)
}

func TestAddingADomainAgainKeepsItsSettings(t *testing.T) {
	ana := begin(t)
	admin := cliOf(t, shared.AdminKey)
	host := ana.addDomain(api.DomainSettings{Owners: []string{ana.name}, RootURL: new(somewhere), CodeStyle: new("short")})
	fails(t, shared.CLI(shared.AdminKey, "domains", "add", strings.ToUpper(host)), "already")
	admin("domains", "remove", host)
	back := decode[api.Domain](t, admin("domains", "add", host, "--code-style", "random", "--json"))
	equal(t, "settings", []any{back.Owners, back.RootURL, back.CodeStyle}, []any{[]string{ana.name}, somewhere, "random"})
}

func TestATabCannotActAsTheKeyThatReplacedItsOwn(t *testing.T) {
	ana := begin(t)
	me, err := ana.Me(t.Context())
	check(t, err)
	cookie, _, _ := strings.Cut(ana.send(rig.Request{Method: http.MethodPost, Target: "/session"}).Header.Get("Set-Cookie"), ";")
	for keyID, want := range map[string]int{me.KeyID: http.StatusOK, "another": http.StatusUnauthorized} {
		response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Target: "/v1/me", Header: rig.Header{"Cookie": cookie, "X-Waypost-Key-Id": keyID}})
		check(t, err)
		equal(t, "status for the key "+keyID, response.Status, want)
	}
}
