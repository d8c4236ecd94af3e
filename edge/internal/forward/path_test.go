package forward

import (
	"math/rand/v2"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

func withPath(destination, extra string) string {
	d := NewDestination(destination)
	longer := d.WithPath(new([]byte), []byte(extra))
	return string(longer.URL())
}

func TestWithPath(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.example/docs?v=2#top", "/a/b", "https://a.example/docs/a/b?v=2#top"},
		{"https://a.example/docs/", "/a/", "https://a.example/docs/a/"},
		{"https://a.example", "//b.example", "https://a.example/b.example"},
		{"https://a.example#/x", "/@b.example", "https://a.example/@b.example#/x"},
		{"https://a.example/", "/a%2fb%C3%bc+;=//c", "https://a.example/a%2fb%C3%bc+;=//c"},
		{"https://a.example/", "/\\ü ?#\r\n100%", "https://a.example/%5C%C3%BC%20%3F%23%0D%0A100%25"},
		{"app://open", "/a", "app://open/a"},
		{"app://", "/a", "app://"},
		{"tel:+1555", "/a", "tel:+1555"},
	} {
		if got := withPath(c[0], c[1]); got != c[2] {
			t.Errorf("%s and %q: %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestClimbs(t *testing.T) {
	for want, paths := range map[bool][]string{
		true: {
			"/..", "/a/./b", "/%2e%2E/a", "/.%2e", "/a%2f..%2fb", `/a\..\b`, "/a%5c..", "/%252e%252e/", "/..;x/a", "/..%00", "/.%09./a",
			"/..%3fa", "/%c0%ae%c0%ae/", "/%u002e%u002e/", "/．．／a", "/%25252525252541",
		},
		false: {"/a", "/.well-known/a", "/a..b/...", "/v1.2/a.", "/..a", "/100%", "/%2541", "/caf%E9", "/a;.."},
	} {
		for _, path := range paths {
			if Climbs([]byte(path)) != want {
				t.Errorf("%q: want %t", path, want)
			}
		}
	}
}

func TestAnExtraPathStaysBeneathItsDestination(t *testing.T) {
	destinations := []string{
		"https://a.example", "https://a.example:8443", "https://u:p@a.example?q=/x#/y", "https://a.example/", "http://[2001:db8::1]#f",
		"https://a.example/docs/v2", "https://a.example/docs/?q=1", `https://a.example/docs\`, "https://a.example//", "https://a.example/a/b/..",
		"app://open", "app://", "app:/", "app:/open", "app:///open", "app://?q", "tel:+1555", "mailto:a@a.example?subject=b", "urn:a:b",
	}
	pieces := []string{
		"/", "/", "//", ".", "..", "%2e", "%2E", "%2f", "%5c", "%25", "%", "2e", `\`, "@", ":", "?", "#", ";", "%3f", "%23",
		"\t", "\n", "\r", "\x00", "\x7f", " ", "%0a", "%09", "a", "b.example", "https:", "ü", "\xff", "。", "[", "|",
	}
	random := rand.New(rand.NewPCG(20, 16))
	const rounds = 20_000
	forwarded := 0
	for range rounds {
		destination, extra := destinations[random.IntN(len(destinations))], "/"
		for range random.IntN(7) {
			extra += pieces[random.IntN(len(pieces))]
		}
		if Climbs([]byte(extra)) {
			continue
		}
		location := withPath(destination, extra)
		before, err := whatwg.Parse(destination)
		if err != nil {
			t.Fatal(err)
		}
		after, err := whatwg.Parse(location)
		if err != nil {
			t.Fatalf("%s and %q: %q: %v", destination, extra, location, err)
		}
		if location == destination {
			continue
		}
		forwarded++
		rest := func(u *whatwg.Url) [6]string {
			return [...]string{u.Protocol(), u.Username(), u.Password(), u.Host(), u.Search(), u.Hash()}
		}
		beneath := strings.HasPrefix(after.Pathname(), strings.TrimSuffix(before.Pathname(), "/")+"/")
		// The parser has neither removed nor added a segment.
		sameDepth := strings.Count(after.Pathname(), "/") ==
			strings.Count(strings.TrimSuffix(before.Pathname(), "/"), "/")+1+strings.Count(strings.TrimLeft(extra, "/"), "/")
		printable := !strings.ContainsFunc(location, func(r rune) bool { return r <= ' ' || r >= 0x7f })
		if rest(before) != rest(after) || before.OpaquePath() || !beneath || !printable || !sameDepth && !strings.HasSuffix(destination, `\`) {
			t.Fatalf("%s and %q: %q, which a browser reads as %s", destination, extra, location, after)
		}
	}
	if forwarded < rounds/2 {
		t.Errorf("only %d paths were forwarded", forwarded)
	}
}
