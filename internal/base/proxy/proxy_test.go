package proxy

import (
	"bytes"
	"net/netip"
	"testing"
)

var (
	trusted = Trusted{netip.MustParsePrefix("192.0.2.0/24")}
	peer    = netip.MustParseAddr("192.0.2.1")
	headers = map[string]string{
		"":                                     "192.0.2.1",
		"203.0.113.9, 192.0.2.2":               "203.0.113.9",
		"198.51.100.1, 203.0.113.9,,192.0.2.2": "203.0.113.9",
		"198.51.100.1\n203.0.113.9\n192.0.2.2": "203.0.113.9",
		"203.0.113.9:4711, ::ffff:192.0.2.2":   "203.0.113.9",
		"[2001:db8::1]:443":                    "2001:db8::1",
		"fe80::1%eth0":                         "fe80::1",
		"203.0.113.9, unknown, 192.0.2.2":      "192.0.2.2",
		"192.0.2.3, 192.0.2.2":                 "192.0.2.3",
	}
)

func lines(header string) [][]byte { return bytes.Split([]byte(header), []byte("\n")) }

func TestVisitor(t *testing.T) {
	for header, want := range headers {
		if got := trusted.Visitor(peer, ForwardedFor, lines(header)).String(); got != want {
			t.Errorf("%q: %s, want %s", header, got, want)
		}
	}
}

func FuzzForwardedFor(f *testing.F) {
	for header := range headers {
		f.Add(header)
	}
	fuzzClaims(f, ForwardedFor, ", 203.0.113.9", netip.MustParseAddr("203.0.113.9"))
}

// fuzzClaims checks that nothing a visitor claims counts, once proxies have appended its true address.
func fuzzClaims(f *testing.F, format Format, appended string, visitor netip.Addr) {
	f.Fuzz(func(t *testing.T, claim string) {
		if got := trusted.Visitor(peer, format, lines(claim)); !got.IsValid() || got.Zone() != "" {
			t.Fatalf("%q: %v", claim, got)
		}
		if got := trusted.Visitor(visitor, format, lines(claim)); got != visitor {
			t.Fatalf("an untrusted peer passed as %v", got)
		}
		if got := trusted.Visitor(peer, format, lines(claim+appended)); got != visitor {
			t.Fatalf("a visitor passed as %v", got)
		}
	})
}
