package proxy

import (
	"net/netip"
	"testing"
)

var forwardedHeaders = map[string]string{
	``:                "192.0.2.1",
	`for=203.0.113.9`: "203.0.113.9",
	`proto=https;For="203.0.113.9:4711";by=192.0.2.1`:  "203.0.113.9",
	`for="[2001:db8::1]:_port"`:                        "2001:db8::1",
	`for=2001:db8::1; proto=http`:                      "2001:db8::1",
	`for=198.51.100.1, for=203.0.113.9,,for=192.0.2.2`: "203.0.113.9",
	"for=198.51.100.1\nfor=203.0.113.9\nfor=192.0.2.2": "203.0.113.9",
	`for=203.0.113.9;host="a,for=198.51.100.1"`:        "203.0.113.9",
	`for=203.0.113.9;host="a\";for=198.51.100.1;b=\\"`: "203.0.113.9",
	`for=198.51.100.1;open=", for=203.0.113.9`:         "203.0.113.9",
	`for=203.0.113.9, for=unknown, for=192.0.2.2`:      "192.0.2.2",
	`for=203.0.113.9, for=_hidden`:                     "192.0.2.1",
	`for=203.0.113.9, proto=https`:                     "192.0.2.1",
	`for=203.0.113.9;for=198.51.100.1`:                 "192.0.2.1",
	`for=""`:                                           "192.0.2.1",
	`203.0.113.9`:                                      "192.0.2.1",
}

func TestVisitorFromForwarded(t *testing.T) {
	for header, want := range forwardedHeaders {
		if got := trusted.Visitor(peer, Forwarded, lines(header)).String(); got != want {
			t.Errorf("%q: %s, want %s", header, got, want)
		}
	}
}

func FuzzForwardedHeader(f *testing.F) {
	for header := range forwardedHeaders {
		f.Add(header)
	}
	fuzzClaims(f, Forwarded, `, for="[2001:db8::9]:80";host="a,b", for=192.0.2.2`, netip.MustParseAddr("2001:db8::9"))
}
