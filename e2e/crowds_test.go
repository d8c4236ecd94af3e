package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// Not parallel, since hashing gets a fraction of a core.
func TestAPasswordLinkServesACrowdFromOneAddress(t *testing.T) {
	rig.StoresDoNotMatter(t)
	u := newUser(t, shared)
	code := u.with(api.Options{Password: new("sesame")})
	statuses := make([]int, 200)
	atOnce(len(statuses), func(i int) { statuses[i] = u.post(code, "sesame", "203.0.113.40").Status })
	equal(t, "the crowd's statuses", slices.Compact(statuses), []int{http.StatusSeeOther})

	u.edit(code, api.Edit{Options: api.Options{Password: new("barley")}})
	hides(t, u.post(code, "sesame", "203.0.113.40"), http.StatusForbidden)
	equal(t, "the new password", u.post(code, "barley", "203.0.113.40").Status, http.StatusSeeOther)
}

func TestAPreviewOfManyDestinationsIsCutShort(t *testing.T) {
	u := begin(t)
	var rules []string
	for i := range 50 {
		rules = append(rules, fmt.Sprintf(`{"country": ["DE"], "long_url": "%s%d/%s"}`, somewhere, i, strings.Repeat("x", 2000)))
	}
	code := u.with(decode[api.Options](t, `{"rules": [`+strings.Join(rules, ",")+`]}`))
	preview := u.visit(rig.Request{Target: "/" + code + "+"}).Body
	contains(t, preview, somewhere+"0/", "too many to show")
	if len(preview) > 20<<10 {
		t.Errorf("the preview has %d bytes", len(preview))
	}
}

func TestTheOperationsListenerTakesNoChangeFromAWebPage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		method, target string
		header         rig.Header
		want           int
	}{
		"another site":      {"PUT", "/edge/mode/auto", rig.Header{"Origin": "https://page.example", "Sec-Fetch-Site": "cross-site"}, 403},
		"DNS rebinding":     {"PUT", "/edge/mode/auto", rig.Header{"Host": "page.example:8082", "Origin": "http://page.example:8082"}, 403},
		"a hidden origin":   {"PUT", "/edge/mode/auto", rig.Header{"Origin": "null"}, 403},
		"curl, by its name": {"PUT", "/edge/mode/auto", rig.Header{"Host": "waypost.default.svc:8082"}, 200},
		"a browser's look":  {"GET", "/edge/mode", rig.Header{"Sec-Fetch-Site": "none"}, 200},
	} {
		response, err := rig.Send(t.Context(), shared.OpsURL, rig.Request{Method: c.method, Target: c.target, Header: c.header})
		check(t, err)
		equal(t, name, response.Status, c.want)
	}
}
