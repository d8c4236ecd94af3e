package edge

import (
	"net/http"
	"regexp"
	"testing"

	"waypost/internal/domain/clicktoken"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func tracked(code, longURL string) *pb.LinkEvent {
	event := testmesh.Alias(code, longURL)
	event.Settings.TrackConversions = true
	event.Settings.CacheTtlSeconds = 60
	return event
}

// awaitLink waits with requests that count as a bot's.
func (f *fixture) awaitLink(target string) {
	testkit.Eventually(f.t, func() error { return equals("missing", f.do("HEAD", target).status == http.StatusNotFound, false) })
}

var tokenPattern = regexp.MustCompile(`wp_click=(A[\w-]{40,})`)

func TestOnlyAPersonsRedirectGainsAToken(t *testing.T) {
	f := start(t)
	const curl, page = "User-Agent: curl/8.5.0", "https://example.org/"
	dropping, gated := tracked("dropping", page), tracked("gated", page)
	dropping.Settings.DropQuery = true
	gated.Settings.Confirm = true
	for _, event := range []*pb.LinkEvent{
		dropping, gated, tracked("page", page+"?a=1#top"), tracked("pasted", page+"?wp_click=old&a=1#top"),
		tracked("phone", "tel:+15550100"), testmesh.Alias("plain", page),
	} {
		f.change(event)
	}
	f.awaitLink("/plain")
	for _, c := range []struct{ method, target, agent, want string }{
		{"GET", "/page", chrome, page + "?a=1&wp_click=TOKEN#top"},
		{"GET", "/page?wp_click=x&b=2&wp%5Fclick=y", chrome, page + "?a=1&b=2&wp_click=TOKEN#top"},
		{"GET", "/page?wp_click=x", curl, page + "?a=1#top"},
		{"HEAD", "/page", chrome, page + "?a=1#top"},
		{"GET", "/pasted", chrome, page + "?a=1&wp_click=TOKEN#top"},
		{"GET", "/dropping?b=2", chrome, page + "?wp_click=TOKEN"},
		{"POST", "/gated", chrome, page + "?wp_click=TOKEN"},
		{"GET", "/phone", chrome, "tel:+15550100"},
		{"GET", "/plain?wp_click=x", chrome, page + "?wp_click=x"},
	} {
		header := f.do(c.method, c.target, c.agent).header
		location := tokenPattern.ReplaceAllString(header.Get("Location"), "wp_click=TOKEN")
		if location != c.want || header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s %s: got %v, want %s and no caching", c.method, c.target, header, c.want)
		}
	}
}

func TestATokenDescribesItsClick(t *testing.T) {
	f := start(t, behindProxies, func(c *Config) { c.CountryHeader = "CF-IPCountry" })
	event := tracked("split", anywhere)
	event.Settings.Rules = []*pb.Rule{{Split: []*pb.Variant{{Name: "blue", LongUrl: anywhere, Weight: 1}}}}
	f.change(event)
	f.awaitLink("/split")
	location := f.do("GET", "/split", iPhone, "CF-IPCountry: DE").header.Get("Location")
	got, _, err := f.edge.handler.tokens.Open(tokenPattern.FindStringSubmatch(location)[1])
	f.must(err)
	want := clicktoken.Click{Owner: event.GetOwner(), At: got.At, Variant: "blue", Country: [2]byte{'D', 'E'}, Device: "mobile"}
	want.Link.Code = "split"
	f.must(equals("the click", got, want))
}
