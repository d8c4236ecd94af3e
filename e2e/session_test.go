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

func TestSigningOutEndsEveryCopyOfTheCookie(t *testing.T) {
	u, other := begin(t), newUser(t, shared)
	signIn := func() rig.Cookie { return u.send(rig.Request{Method: http.MethodPost, Target: "/session"}).Cookie() }
	signOut := func(cookie rig.Cookie) {
		response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Method: http.MethodDelete, Target: "/session", Header: cookie.Header()})
		check(t, err)
		equal(t, "status of the sign-out", response.Status, http.StatusNoContent)
		contains(t, response.Header.Get("Set-Cookie"), "Max-Age=0")
	}
	laptop, phone := signIn(), signIn()
	signOut(laptop)
	signOut(laptop)
	u.hasEnded(laptop)
	u.whoIs(phone)
	u.whoIs(signIn())

	ada := u.person("viewer")
	switched := u.submit(ada.Cookie, "join", rig.Form{"token": other.invite(ada.Email, "viewer")})
	signOut(switched)
	u.hasEnded(switched)
	u.hasEnded(ada.Cookie)
}

func TestAnotherSiteCannotSignABrowserIn(t *testing.T) {
	u := begin(t)
	body := `{"email": "` + u.person("viewer").Email + `", "password": "` + rig.Password + `"}`
	response, err := rig.Send(t.Context(), shared.APIURL, rig.Request{Method: http.MethodPost, Target: "/session/sign-in", Body: body})
	check(t, err)
	refused(t, problemIn(response), http.StatusForbidden, "", "own pages")
}
