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
)

func (u *user) post(code, password, from string) *rig.Response {
	u.t.Helper()
	return u.visit(rig.Request{
		Method: http.MethodPost, Target: "/" + code, Body: url.Values{"password": {password}, "referrer": {"https://news.example/"}}.Encode(),
		Header: rig.Header{"Content-Type": "application/x-www-form-urlencoded", "X-Forwarded-For": from},
	})
}

func hides(t *testing.T, response *rig.Response, status int) {
	t.Helper()
	if response.Status != status || strings.Contains(fmt.Sprint(response), "example.org") {
		t.Errorf("want a %d without the destination, got %v", status, response)
	}
}

// Not parallel: hashing gets a fraction of a core, and on a busy machine the edge answers 503 rather than wait for it.
func TestAPasswordComesBeforeTheDestination(t *testing.T) {
	u := newUser(t, shared)
	link := u.create(api.NewLink{LongURL: somewhere, RedirectStatus: new(uint32(307)), Options: api.Options{Password: new("sésame")}})
	for _, request := range []rig.Request{{Target: "/" + link.Code}, {Target: "/" + link.Code + "+"}, {Method: http.MethodHead, Target: "/" + link.Code}} {
		hides(t, u.visit(request), http.StatusOK)
	}
	for _, route := range []string{"", "/history"} {
		if body := u.send(rig.Request{Target: "/v1/links/" + link.Code + route}).Body; strings.Contains(body, "argon") || !strings.Contains(body, `"has_password":true`) {
			t.Errorf("the API says:\n%s", body)
		}
	}
	right := u.post(link.Code, "se\u0301same", "203.0.113.1")
	equal(t, "the right password", []any{right.Status, right.Location()}, []any{http.StatusSeeOther, somewhere})
	equal(t, "referrers", shares(u.awaitClicks(link.Code, 1, 0), "referrer"), map[string]uint64{"news.example": 1})

	// Attempts count when they begin, so those at once are limited too.
	statuses := make([]int, 12)
	atOnce(len(statuses), func(i int) { statuses[i] = u.post(link.Code, "wrong", "203.0.113.2").Status })
	if text := fmt.Sprint(statuses); strings.Count(text, "429") < 6 || !strings.Contains(text, "403") || strings.Contains(text, "303") {
		t.Errorf("12 wrong passwords got %v", statuses)
	}
	u.edit(link.Code, api.Edit{Clear: []string{"password"}})
	u.visitGets(link.Code, http.StatusTemporaryRedirect)
}

func TestPreviewsDoNotUseUpALimit(t *testing.T) {
	u := begin(t)
	code := u.with(api.Options{MaxClicks: new(uint64(1))})
	for _, request := range []rig.Request{
		{Header: rig.Header{"User-Agent": "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"}}, {Header: rig.Header{"User-Agent": "WhatsApp/2.23.20.0"}},
		{Method: http.MethodHead}, {Header: rig.Header{"Sec-Purpose": "prefetch"}}, {Target: "+"},
	} {
		request.Target = "/" + code + request.Target
		hides(t, u.visit(request), http.StatusOK)
	}
	u.leadsTo("/"+code, somewhere)
	u.visitGets(code, http.StatusGone)
	link := u.get(code)
	equal(t, "uses and version", []uint64{*link.Uses, link.Version}, []uint64{1, 1})
	u.awaitClicks(code, 1, 4)

	// No version brings uses back.
	u.edit(code, api.Edit{Options: api.Options{MaxClicks: new(uint64(2)), FallbackURL: new("https://example.net/")}})
	u.leadsTo("/"+code, somewhere)
	u.leadsTo("/"+code, "https://example.net/")
	check(t, failure(u.Restore(t.Context(), code, 1)))
	u.visitGets(code, http.StatusGone)
	route, err := u.DryRun(t.Context(), code, client.Param("os", "ios"))
	check(t, err)
	equal(t, "dry run", route.Status, http.StatusGone)
}

func TestConfirmWaitsForTheButton(t *testing.T) {
	u := begin(t)
	code := u.with(api.Options{Confirm: new(true), MaxClicks: new(uint64(1))})
	for range 2 {
		page := u.visit(rig.Request{Target: "/" + code, Header: rig.Header{"Referer": `https://news.example/"><script>`}})
		hides(t, page, http.StatusOK)
		if !strings.Contains(page.Body, `<form method="post">`) || strings.Contains(page.Body, "<script>") {
			t.Errorf("the page is:\n%s", page.Body)
		}
	}
	equal(t, "after the button", u.post(code, "", "203.0.113.1").Location(), somewhere)
	hides(t, u.post(code, "", "203.0.113.1"), http.StatusGone)
}
