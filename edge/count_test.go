package edge

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

func behindProxies(config *Config) {
	config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("192.0.2.0/24")}
}

// geoFile gives 203.0.113.0/24 a record.
func geoFile(t *testing.T, record mmdbtype.Map) string {
	t.Helper()
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IncludeReservedNetworks: true})
	if err != nil {
		t.Fatal(err)
	}
	if err := tree.Insert(&net.IPNet{IP: net.IP{203, 0, 113, 0}, Mask: net.CIDRMask(24, 32)}, record); err != nil {
		t.Fatal(err)
	}
	var data bytes.Buffer
	if _, err := tree.WriteTo(&data); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "countries.mmdb")
	if err := os.WriteFile(path, data.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClickReachesTheLogWithoutAStop(t *testing.T) {
	f := start(t)
	f.stored("Menu", anywhere)
	f.expect("/menu.", 302, anywhere, chrome)
	testkit.Eventually(t, func() error { return equals("people", f.counted().people, 1) })
	detail := f.counted().details[0]
	f.must(equals("link", detail.GetOwner()+" "+detail.GetKey().GetCode(), "ana Menu"))
}

func TestBotsAreCountedApart(t *testing.T) {
	f := start(t)
	f.stored("menu", anywhere)
	for range 3 {
		f.must(equals("HEAD", f.do("HEAD", "/menu", chrome).header.Get("Location"), anywhere))
	}
	for _, header := range []string{"Sec-Purpose: prefetch;prerender", "purpose: Prefetch", "X-Moz: prefetch", "X-Purpose: preview"} {
		f.expect("/menu", 302, anywhere, chrome, header)
	}
	for _, agent := range []string{"", "curl/8.5.0", "Go-http-client/1.1", "WhatsApp/2.23.20.0 A", "Twitterbot/1.0"} {
		f.expect("/menu", 302, anywhere, "User-Agent: "+agent)
	}
	f.expect("/unknown", 404, "", chrome)
	f.must(equals("detail rows", len(f.expectCounts(0, 12, 0).details), 0))
}

func TestMastodonFetchesAndThreePeople(t *testing.T) {
	f := start(t, behindProxies)
	f.stored("menu", anywhere)
	c := f.dial()
	for i := range 1000 {
		_, err := c.do("GET", "/menu", fmt.Sprintf("User-Agent: http.rb/5.1.1 (Mastodon/4.2.10; +https://m%d.example/)", i))
		f.must(err)
	}
	f.expect("/menu", 302, anywhere, chrome)
	f.expect("/menu", 302, anywhere, iPhone)
	f.expect("/menu", 302, anywhere, iPhone, "X-Forwarded-For: 203.0.113.9")
	f.expectCounts(3, 1000, 3)
}

func TestDetail(t *testing.T) {
	f := start(t, behindProxies)
	f.stored("menu", anywhere+"?utm_medium=print&utm_content=poster")
	f.do("GET", "/menu?utm_source=news+letter&utm_campaign=%FF%0A<b>", chrome, "Referer: https://WWW.Example.com:8443/private?token=1")
	f.do("GET", "/menu?utm_medium=mail&utm_term=red+shoes&utm_content=footer", iPhone, "Referer: http://203.0.113.9/", "X-Forwarded-For: 203.0.113.9")
	f.do("GET", "/menu", iPhone, "X-Forwarded-For: 203.0.113.9")
	c := f.expectCounts(3, 0, 2)
	for want, dimension := range map[string]func(*pb.Dimensions) string{
		"[:1 direct:1 example.com:1]": (*pb.Dimensions).GetReferrer,
		"[desktop:1 mobile:2]":        (*pb.Dimensions).GetDevice,
		"[Chrome:1 Safari:2]":         (*pb.Dimensions).GetBrowser,
		"[Windows:1 iOS:2]":           (*pb.Dimensions).GetOs,
		"[news letter:1 none:2]":      (*pb.Dimensions).GetUtmSource,
		"[mail:1 print:2]":            (*pb.Dimensions).GetUtmMedium,
		"[none:2 \uFFFD<b>:1]":        (*pb.Dimensions).GetUtmCampaign,
		"[none:2 red shoes:1]":        (*pb.Dimensions).GetUtmTerm,
		"[footer:1 poster:2]":         (*pb.Dimensions).GetUtmContent,
		"[link:3]":                    (*pb.Dimensions).GetTrigger,
		"[:3]":                        (*pb.Dimensions).GetCountry,
	} {
		if got := c.by(dimension); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, private := range []string{"203.0.113.9", "\xcb\x00\x71\x09", "Mozilla", "token"} {
		if bytes.Contains(c.raw, []byte(private)) {
			t.Errorf("the click log holds %q", private)
		}
	}
}

func TestCountryBehindTrustedProxies(t *testing.T) {
	for layout, record := range map[string]mmdbtype.Map{
		"MaxMind": {"country": mmdbtype.Map{"iso_code": mmdbtype.String("DE")}},
		"flat":    {"country_code": mmdbtype.String("DE")},
	} {
		t.Run(layout, func(t *testing.T) {
			f := start(t, behindProxies, func(c *Config) { c.GeoIPFile, c.CountryHeader = geoFile(t, record), "CF-IPCountry" })
			f.stored("menu", anywhere)
			f.do("GET", "/menu", chrome, "X-Forwarded-For: 203.0.113.9, 192.0.2.2")
			f.do("GET", "/menu", chrome, "X-Forwarded-For: 198.51.100.1", "X-Forwarded-For: 203.0.113.9", "CF-IPCountry: XX")
			f.do("GET", "/menu", chrome, "X-Forwarded-For: 203.0.113.9", "cf-ipcountry: fr")
			f.do("GET", "/menu", chrome, "X-Forwarded-For: 203.0.113.9, 198.51.100.1")
			f.must(equals("countries", f.expectCounts(4, 0, 2).by((*pb.Dimensions).GetCountry), "[:1 DE:2 FR:1]"))
		})
	}
}

func TestUntrustedPeersHeadersAreIgnored(t *testing.T) {
	var log logBuffer
	f := start(t, func(c *Config) {
		c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
		c.CountryHeader, c.Logger = "CF-IPCountry", slog.New(slog.NewTextHandler(&log, nil))
	})
	f.stored("menu", anywhere)
	f.do("GET", "/menu", chrome, "X-Forwarded-For: 203.0.113.9, 192.0.2.2", "CF-IPCountry: FR")
	f.do("GET", "/menu", chrome, "X-Forwarded-For: 203.0.113.10")
	f.must(equals("countries", f.expectCounts(2, 0, 1).by((*pb.Dimensions).GetCountry), "[:2]"))
	f.must(equals("warnings", strings.Count(log.text.String(), "--trusted-proxies"), 1))
}

func TestBadGeoFileIsNamed(t *testing.T) {
	for path, cause := range map[string]string{
		filepath.Join(t.TempDir(), "missing.mmdb"): "no such file",
		"count_test.go": "not a MaxMind DB",
		geoFile(t, mmdbtype.Map{"autonomous_system_number": mmdbtype.Uint32(64496)}): "no countries",
	} {
		if _, err := New(Config{GeoIPFile: path}); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v, want %q", path, err, cause)
		}
	}
}
