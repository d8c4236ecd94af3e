package e2e

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"waypost/internal/testing/rig"
)

// writeGeoFile saves a database that gives 203.0.113.0/24 this record.
func writeGeoFile(t *testing.T, record mmdbtype.Map) string {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IncludeReservedNetworks: true})
	check(t, err)
	check(t, tree.Insert(&net.IPNet{IP: net.IP{203, 0, 113, 0}, Mask: net.CIDRMask(24, 32)}, record))
	var database bytes.Buffer
	check(t, failure(tree.WriteTo(&database)))
	file := filepath.Join(t.TempDir(), "test.mmdb")
	check(t, os.WriteFile(file, database.Bytes(), 0o600))
	return file
}

func TestVisitorsAreKnownBehindABalancer(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	fails(t, program.ServeCommand(t.TempDir(), "--proxy-protocol"), "--trusted-proxies")

	const (
		version1    = "PROXY TCP4 203.0.113.9 192.0.2.1 4711 80\r\n"
		version2    = "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xcb\x00\x71\x0a\xc0\x00\x02\x01\x12\x67\x01\xbb" // From 203.0.113.10.
		healthCheck = "\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00"
		fromCDN     = "PROXY TCP4 192.0.2.7 192.0.2.1 4711 80\r\n"
	)
	own := newOwnHTTPS(t)
	roots := own.issue(t, "go.example")
	countries := writeGeoFile(t, mmdbtype.Map{"country_code": mmdbtype.String("NZ")})
	networks := writeGeoFile(t, mmdbtype.Map{"autonomous_system_number": mmdbtype.Uint32(64496)})
	system := systemWith(t, rig.Options{
		Args: own.flags("--proxy-protocol", "--trusted-proxies", "loopback,192.0.2.0/24", "--address-header", "Forwarded"),
		Env:  []string{"WAYPOST_GEOIP=" + networks + "," + countries},
	})
	ana := newUser(t, system)
	code := ana.shorten(somewhere)
	plain := rawVisit{address: strings.TrimPrefix(system.VisitorURL, "http://"), host: "go.example", path: "/" + code}
	port80 := rawVisit{address: own.plain.String(), host: "go.example", path: "/" + code}

	for visit, location := range map[rawVisit]string{
		plain: somewhere, own.visit("go.example", "/"+code, roots): somewhere, port80: "https://go.example/" + code,
	} {
		if _, err := visit.send(); err == nil {
			t.Errorf("%s answered a trusted proxy that sent no header", visit.address)
		}
		visit.header = "Forwarded: for=198.51.100.1\r\n" // The visitor's own claim.
		for _, visit.preamble = range []string{version1, version2} {
			visit.leadsTo(t, location)
		}
		visit.preamble = healthCheck
		visit.path = "/robots.txt"
		if status := visit.answer(t).status; status >= http.StatusBadRequest {
			t.Errorf("%s answered a health check with %d", visit.address, status)
		}
	}
	plain.preamble = fromCDN
	plain.header = "X-Forwarded-For: 198.51.100.1\r\nForwarded: for=203.0.113.11\r\n"
	plain.leadsTo(t, somewhere)
	equal(t, "countries", shares(ana.awaitClicks(code, 5, 0), "country"), map[string]uint64{"NZ": 5})
}
