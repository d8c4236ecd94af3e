package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// shlink calls Shlink's API by a route such as "GET /tags", and expects a status and some parts of the answer.
func shlink(t *testing.T, key, route, body string, status int, parts ...string) string {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Method: method, Target: "/rest/v3" + path, Header: rig.Header{"X-Api-Key": key}, Body: body})
	check(t, err)
	if response.Status != status {
		t.Fatalf("%s: got %d %s, want %d", route, response.Status, response.Body, status)
	}
	contains(t, response.Body, parts...)
	return response.Body
}

func TestShlinkAPIHasOurPermissions(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	ben, code := newUser(t, shared), unique("menu")
	path, anasLink := "/short-urls/"+code, `{"longUrl": "`+somewhere+code+`", "findIfExists": true}`
	ana.create(api.NewLink{LongURL: somewhere + code, Alias: code, Tags: []string{"food"}})
	changes := map[string]string{"PATCH " + path: `{"title": "Mine"}`, "POST " + path + "/redirect-rules": `{"redirectRules": []}`, "DELETE " + path: ""}

	for _, route := range []string{"GET " + path, "GET " + path + "/redirect-rules"} {
		shlink(t, ben.Key, route, "", 404, "error/short-url-not-found")
	}
	for route, body := range changes {
		shlink(t, ben.Key, route, body, 404, "error/short-url-not-found")
	}
	shlink(t, ben.Key, "GET /short-urls", "", 200, `"data":[]`, `"totalItems":0`)
	shlink(t, ben.Key, "GET /tags/stats", "", 200, `"data":[]`)
	shlink(t, ben.Key, "PUT /tags", `{"oldName": "food", "newName": "mine"}`, 404, "error/tag-not-found")
	shlink(t, ben.Key, "DELETE /tags?tags[]=food", "", 204)
	if found := shlink(t, ben.Key, "POST /short-urls", anasLink, 200); strings.Contains(found, `"shortCode":"`+code) {
		t.Errorf("findIfExists gave another owner's link: %s", found)
	}

	reader, err := ana.CreateKey(ctx, api.NewKey{Name: "reader", Scope: "read"})
	check(t, err)
	shlink(t, reader.Token, "GET "+path, "", 200, `"tags":["food"]`)
	for route, body := range changes {
		shlink(t, reader.Token, route, body, 403, "scope")
	}
	shlink(t, reader.Token, "POST /short-urls", anasLink, 403, "scope")
	shlink(t, "", "GET /short-urls/shorten?longUrl=example.org&apiKey="+reader.Token, "", 403, "scope")
	shlink(t, reader.Token, "DELETE /tags?tags[]=food", "", 403, "error/forbidden-tag-operation")
	equal(t, "version after all refusals", ana.get(code).Version, 1)

	check(t, ana.RevokeKey(ctx, reader.ID))
	shlink(t, reader.Token, "GET "+path, "", 401, "error/invalid-api-key")
	shlink(t, "", "GET "+path, "", 401, "error/missing-authentication")
}

func TestShlinkAPIKeepsWhatItCannotShow(t *testing.T) {
	ana, code := begin(t), unique("menu")
	path := "/short-urls/" + code
	split := api.Rule{Name: "trial", Split: []api.Variant{{LongURL: somewhere + "a"}, {LongURL: somewhere + "b"}}}
	ana.create(api.NewLink{LongURL: somewhere, Alias: code, Options: api.Options{Rules: []api.Rule{split}, Confirm: new(true)}})

	shlink(t, ana.Key, "GET "+path+"/redirect-rules", "", 409, "trial")
	shlink(t, ana.Key, "POST "+path+"/redirect-rules", `{"redirectRules": []}`, 409, "trial")
	shlink(t, ana.Key, "PATCH "+path, `{"title": "Menu", "maxVisits": null}`, 200, `"title":"Menu"`)
	kept := ana.get(code)
	equal(t, "version, rules and button", []any{kept.Version, len(kept.Rules), kept.Confirm}, []any{uint64(2), 1, true})

	ana.edit(code, api.Edit{Options: api.Options{Rules: []api.Rule{{Name: "germany", Country: api.AnyOf{"DE"}, LongURL: somewhere}}}})
	moved := `{"redirectRules": [{"longUrl": "https://example.org/de", "conditions": [{"type": "geolocation-country-code", "matchValue": "de"}]}]}`
	shlink(t, ana.Key, "POST "+path+"/redirect-rules", moved, 200, "example.org/de")
	equal(t, "the rule's name", ana.get(code).Rules[0].Name, "germany")
}

func TestShlinkAPIFindsAndCountsBeyondOnePageOfTheCatalogue(t *testing.T) {
	ana := begin(t)
	wanted := ana.create(api.NewLink{LongURL: somewhere})
	longer := slices.Repeat([]api.NewLink{{LongURL: somewhere + "longer"}}, 200)
	check(t, failure(ana.Bulk(t.Context(), "create", longer)))
	testkit.Eventually(t, func() error {
		response := ana.send(rig.Request{Target: "/rest/v3/short-urls?itemsPerPage=1", Header: rig.Header{"X-Api-Key": ana.Key}})
		if !strings.Contains(response.Body, `"totalItems":201`) {
			return errors.New(response.Body)
		}
		return nil
	})
	shlink(t, ana.Key, "POST /short-urls", `{"longUrl": "`+somewhere+`", "findIfExists": true}`, 200, `"shortCode":"`+wanted.Code+`"`)

	// With a filter, a list is read whole and sorted. Without one, it is walked from its nearer end.
	codes := func(query string) []string {
		return regexp.MustCompile(`"shortCode":"\w+"`).FindAllString(shlink(t, ana.Key, "GET /short-urls?"+query, "", 200, `"totalItems":201`), -1)
	}
	want := codes("orderBy=dateCreated-ASC&itemsPerPage=-1&startDate=2000-01-01")
	equal(t, "all on one page", codes("orderBy=dateCreated-ASC&itemsPerPage=-1"), want)
	for _, order := range []string{"dateCreated-ASC", ""} {
		var paged []string
		for page := range 5 {
			paged = append(paged, codes(fmt.Sprintf("orderBy=%s&itemsPerPage=60&page=%d", order, page+1))...)
		}
		equal(t, "pages in the order "+order, paged, want)
		slices.Reverse(want)
	}
}

func TestShlinkAPIFinishesARenameThatFailedPartWay(t *testing.T) {
	ana := begin(t)
	const rename = `{"oldName": "food", "newName": "lunch"}`
	tagged := func(tag string) string { return ana.create(api.NewLink{LongURL: somewhere, Tags: []string{tag}}).Code }
	done, left := tagged("food"), tagged("food")
	ana.edit(done, api.Edit{Tags: []string{"lunch"}})
	ana.edit(done, api.Edit{Title: new("Edited since")})
	stranger := tagged("drink")
	ana.edit(stranger, api.Edit{Tags: []string{"lunch"}})
	shlink(t, ana.Key, "PUT /tags", rename, 409, "error/tag-conflict")

	check(t, ana.Delete(t.Context(), stranger))
	shlink(t, ana.Key, "PUT /tags", rename, 204)
	equal(t, "the tags of the link that was left", ana.get(left).Tags, []string{"lunch"})
}

func TestShlinkAPITakesWhatShlinkTakes(t *testing.T) {
	ana, code := begin(t), unique("menu")
	path := "/short-urls/" + code + "-card"
	form := "longUrl=" + somewhere + "&customSlug=+/" + code + "+card/&tags[0]=Two+Words&tags[1]=&maxVisits=5&forwardQuery=false&findIfExists=1"
	header := rig.Header{"X-Api-Key": ana.Key, "Content-Type": "application/x-www-form-urlencoded"}
	for range 2 {
		made := ana.send(rig.Request{Method: "POST", Target: "/rest/v3/short-urls", Header: header, Body: form})
		contains(t, made.Body, `"shortCode":"`+code+`-card"`, `"tags":["two-words"]`, `"maxVisits":5`, `"forwardQuery":false`)
	}
	shlink(t, ana.Key, "POST /short-urls", `{"longUrl": "example.org", "customSlug": " / "}`, 400, `"invalidElements":["customSlug"]`)

	other := ana.create(api.NewLink{LongURL: somewhere, Tags: []string{"Two Words"}}).Code
	shlink(t, ana.Key, "PATCH /short-urls/"+other, `{"tags": ["Two Words", "A B"]}`, 200, `"tags":["Two Words","a-b"]`)
	shlink(t, ana.Key, "GET /short-urls?tags[0]=Two+Words&itemsPerPage=0&excludePastValidUntil=1", "", 200, `"itemsInCurrentPage":2`)
	shlink(t, ana.Key, "GET /short-urls?tags[]=Two+Words&tags[]=a+b&tagsMode=all", "", 200, other, `"totalItems":1`)
	shlink(t, ana.Key, "GET /short-urls?tags=a-b", "", 400, `"invalidElements":["tags"]`)
	shlink(t, ana.Key, "GET /short-urls?domain=none.example", "", 200, `"data":[]`)
	shlink(t, ana.Key, "GET /tags?orderBy=visits-DESC", "", 200, `["two-words","Two Words","a-b"]`)
	shlink(t, ana.Key, "GET /tags/stats?orderBy=colour-ASC", "", 200, `"data":[{"tag":"a-b"`)
	shlink(t, ana.Key, "PUT /tags", `{"oldName": "a-b"}`, 400, `"invalidElements":["oldName","newName"]`)
	shlink(t, ana.Key, "DELETE /tags", "", 204)

	for _, body := range []string{`{"longUrl": null}`, `{"longUrl": ""}`, `[]`} {
		shlink(t, ana.Key, "PATCH "+path, body, 200, `"longUrl":"`+somewhere+`"`, `"tags":["two-words"]`)
	}
	shlink(t, ana.Key, "PATCH "+path, `{"maxVisits": ""}`, 200, `"maxVisits":null`)
	shlink(t, ana.Key, "PATCH "+path, `{"validSince": "2099-01-02", "validUntil": "2099-01-01"}`, 400, "validSince must be before validUntil")
	ana.edit(other, api.Edit{Options: api.Options{Rules: []api.Rule{{Country: api.AnyOf{"DE"}, LongURL: somewhere}}}})
	shlink(t, ana.Key, "POST /short-urls/"+other+"/redirect-rules", `{}`, 200, `"redirectRules":[]`)
	equal(t, "health's type", ana.send(rig.Request{Target: "/rest/health"}).Header.Get("Content-Type"), "application/health+json")
}

func TestShlinkAPIShortensInOneStepAndNamesFaults(t *testing.T) {
	ana := begin(t)
	oneStep := "GET /short-urls/shorten?apiKey=" + ana.Key
	shortURL := shlink(t, "", oneStep+"&format=txt&longUrl="+somewhere+"one", "", 200)
	ana.leadsTo(strings.TrimPrefix(shortURL, baseURL), somewhere+"one")
	shlink(t, "", oneStep+"&longUrl="+somewhere+"two", "", 200, `"longUrl":"`+somewhere+`two"`)
	equal(t, "an error as text", shlink(t, "", oneStep+"&format=txt", "", 400), "longUrl is required")

	shlink(t, ana.Key, "POST /short-urls", `{"longUrl": `, 400, "error/malformed-request-body", "not valid JSON")
	shlink(t, ana.Key, "POST /short-urls", `{"longUrl": "example.org", "password": "x"}`, 400, `"invalidElements":["password"]`)
	shlink(t, ana.Key, "POST /short-urls", `{"longUrl": "example.org", "validUntil": "2001-01-01"}`, 400, `"invalidElements":["validUntil"]`)
	shlink(t, ana.Key, "POST /short-urls", strings.Repeat(" ", 1<<20+1), 413, "1 MiB")
	shlink(t, ana.Key, "GET /short-urls?page=0", "", 400, `"invalidElements":["page"]`)
	shlink(t, ana.Key, "GET /short-urls?orderBy=colour-ASC", "", 400, `"invalidElements":["orderBy"]`)
	shlink(t, ana.Key, "DELETE /tags?tags[]=%20", "", 400, `"invalidElements":["tags"]`)
	shlink(t, ana.Key, "GET /nothing", "", 404, "error/not-found")

	if strings.Contains(shared.Logs(), ana.Key) {
		t.Error("the key is in the log")
	}
	if strings.Contains(ana.send(rig.Request{Target: "/openapi.json"}).Body, "/rest/") {
		t.Error("Shlink's routes are in our description")
	}
}
