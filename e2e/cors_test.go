package e2e

import (
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

// listedOrigin is in the shared system's --cors-origins.
const listedOrigin = "https://app.example"

func TestListedOriginsCallWithAKeyAndNeverWithTheCookie(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	send := func(method, target string, header rig.Header) *rig.Response {
		t.Helper()
		response, err := rig.Send(ctx, shared.APIURL, rig.Request{Method: method, Target: target, Header: header})
		check(t, err)
		equal(t, "credentials allowed", response.Header.Get("Access-Control-Allow-Credentials"), "")
		return response
	}
	allowed := func(response *rig.Response) string { return response.Header.Get("Access-Control-Allow-Origin") }
	ask := func(origin, target string) *rig.Response {
		return send("OPTIONS", target, rig.Header{"Origin": origin, "Access-Control-Request-Method": "PATCH"})
	}

	for _, target := range []string{"/v1/links", "/rest/v3/short-urls"} {
		preflight := ask(listedOrigin, target)
		equal(t, "preflight of "+target, []any{preflight.Status, allowed(preflight)}, []any{204, listedOrigin})
		headers := preflight.Header.Get("Access-Control-Allow-Headers")
		contains(t, headers, "Authorization", "X-Api-Key", "If-Match")
		equal(t, "the dashboard's header allowed", strings.Contains(headers, "X-Waypost"), false)

		answer := send("GET", target, rig.Header{"Origin": listedOrigin, "Authorization": "Bearer " + ana.Key, "X-Api-Key": ana.Key})
		equal(t, "answer of "+target, []any{answer.Status, allowed(answer), answer.Header.Get("Vary")}, []any{200, listedOrigin, "Origin"})
		contains(t, answer.Header.Get("Access-Control-Expose-Headers"), "ETag", "Retry-After")
		equal(t, "allowed to an origin that is not listed", allowed(ask(listedOrigin+".evil.example", target)), "")
	}
	equal(t, "allowed on YOURLS's API", allowed(ask(listedOrigin, "/yourls-api.php")), listedOrigin)
	equal(t, "allowed on a session route", allowed(ask(listedOrigin, "/session")), "")

	person, err := shared.NewPerson(ctx, ana.name, unique("ana")+"@example.org", "editor")
	check(t, err)
	cookie := string(person.Cookie)
	equal(t, "the cookie on the dashboard", send("GET", "/v1/links", rig.Header{"Cookie": cookie}).Status, 200)
	refusal := send("GET", "/v1/links", rig.Header{"Cookie": cookie, "Origin": listedOrigin})
	equal(t, "the cookie on a listed page", []any{refusal.Status, allowed(refusal)}, []any{401, listedOrigin})
	equal(t, "the cookie in Shlink's API", send("GET", "/rest/v3/short-urls", person.Cookie.Header()).Status, 401)
}
