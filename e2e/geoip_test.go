package e2e

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"waypost/internal/testing/rig"
)

func TestCountriesComeFromAGeoIPFile(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	file := filepath.Join(t.TempDir(), "countries.mmdb")
	fails(t, program.ServeCommand(t.TempDir(), "--geoip", file), file)

	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test-Country", IncludeReservedNetworks: true})
	check(t, err)
	_, network, err := net.ParseCIDR("203.0.113.0/24")
	check(t, err)
	check(t, tree.Insert(network, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String("NZ")}}))
	var database bytes.Buffer
	check(t, failure(tree.WriteTo(&database)))
	check(t, os.WriteFile(file, database.Bytes(), 0o600))

	ana := newUser(t, ownSystem(t, "--geoip", file, "--trusted-proxies", "loopback"))
	code := ana.shorten(somewhere)
	ana.click(code, rig.Header{"X-Forwarded-For": "203.0.113.9"})
	ana.click(code, rig.Header{"X-Forwarded-For": "198.51.100.9"})
	equal(t, "countries", shares(ana.awaitClicks(code, 2, 0), "country"), map[string]uint64{"NZ": 1, "unknown": 1})
}
