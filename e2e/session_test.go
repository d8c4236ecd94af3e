package e2e

import (
	"net/http"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

func TestASessionWorksOnlyFromTheDashboard(t *testing.T) {
	u := begin(t)
	set := u.send(rig.Request{Method: http.MethodPost, Target: "/session", Header: rig.Header{"Origin": "https://links.example"}}).Header.Get("Set-Cookie")
	contains(t, set, "HttpOnly", "Secure", "SameSite=Strict")
	cookie, _, _ := strings.Cut(set, ";")
	for _, c := range []struct {
		method, target string
		header         rig.Header
		want           int
	}{
		{"GET", "/v1/me", rig.Header{"Cookie": cookie}, 200},
		{"GET", "/v1/owners", rig.Header{"Cookie": cookie}, 403},
		{"GET", "/v1/me", rig.Header{"Cookie": strings.Replace(cookie, ".", ".9", 1)}, 401},
		{"POST", "/v1/shorten", rig.Header{"Cookie": cookie}, 403},
		{"POST", "/v1/shorten", rig.Header{"Cookie": cookie, "X-Waypost-Dashboard": "1", "Sec-Fetch-Site": "same-site"}, 403},
		{"POST", "/v1/shorten", rig.Header{"Cookie": cookie, "X-Waypost-Dashboard": "1"}, 201},
		{"POST", "/session", rig.Header{"Cookie": cookie, "X-Waypost-Dashboard": "1"}, 401},
	} {
		response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Method: c.method, Target: c.target, Header: c.header, Body: `{"long_url": "example.org"}`})
		check(t, err)
		equal(t, c.method+" "+c.target+": "+response.Body, response.Status, c.want)
	}
}
