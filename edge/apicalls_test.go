package edge

import (
	"encoding/json"
	"strings"
	"testing"

	"waypost/internal/testing/testkit/testmesh"
)

func TestNoLinkReceivesTheKeyOfAnAPICall(t *testing.T) {
	t.Parallel()
	f := start(t)
	refused := func(method, target string, headers ...string) {
		t.Helper()
		got := f.do(method, target, headers...)
		var body struct{ Detail, Message string }
		err := json.Unmarshal([]byte(got.body), &body)
		if got.status != 404 || err != nil || !strings.Contains(body.Detail, "dashboard's address") || body.Message != body.Detail {
			t.Errorf("%s %s: %d %q %s", method, target, got.status, got.header.Get("Location"), got.body)
		}
	}
	f.change(forwarding("rest", anywhere))
	refused("GET", "/rest/health")
	refused("GET", "/rest/v3/short-urls")
	refused("POST", "/yourls-api.php", "Content-Length: 0")
	f.expect("/rest/day", 302, anywhere+"day")

	// Links from before these codes were reserved.
	for _, code := range []string{"yourls-api.php", "/yourls-api.php", "rest/v3/short-urls/shorten"} {
		f.change(testmesh.Alias(code, anywhere))
		f.expect("/"+code+"?from=flyer", 302, anywhere+"?from=flyer")
		for _, query := range []string{"?action=version&signature=k", "?username=a&password=k", "?api%4Bey=k"} {
			refused("GET", "/"+code+query)
		}
		refused("GET", "/"+code+"/?signature=k")
		refused("GET", "/"+code, "x-api-key: k")
	}
}
