package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func TestUnknownCodes(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	system := ownSystem(t, "--base-url", baseURL, "--trusted-proxies", "loopback")
	ana, ben := newUser(t, system), newUser(t, system)
	const common = "s.example"
	private := ana.addDomain(api.DomainSettings{Owners: []string{ana.name}, NotFoundURL: new(somewhere)})

	addresses := 0
	// ask has each of some new addresses ask for all the codes.
	ask := func(people int, host, agent string, codes ...string) {
		for range people {
			addresses++
			header := rig.Header{"Host": host, "User-Agent": agent, "X-Forwarded-For": fmt.Sprintf("198.51.100.%d", addresses)}
			for _, code := range codes {
				ana.visit(rig.Request{Target: "/" + code, Header: header})
			}
		}
	}
	lists := func(who *client.Client, domain string, want ...api.UnknownCode) {
		t.Helper()
		testkit.Eventually(t, func() error {
			list, err := who.UnknownCodes(ctx, client.Param("window", "7d"), client.Param("domain", domain))
			if err == nil && !reflect.DeepEqual(list.Codes, append([]api.UnknownCode{}, want...)) {
				err = fmt.Errorf("got %v, want %v", list.Codes, want)
			}
			return err
		})
	}
	lists(ana.Client, "")

	ask(9, common, rig.BrowserAgent, "Sumer-Sale", "sumer-sale.", "no%20alias")
	ask(1, common, rig.BrowserAgent, "secret-lnk", "secret-lnk", "secret-lnk", "secret-lnk")
	ask(2, private, rig.BrowserAgent, "menu")
	ask(12, common, "curl/8.5.0", "by-a-bot")
	ask(12, common, rig.BrowserAgent, strings.Fields("admin login backup old test new")...)
	ask(12, common, rig.BrowserAgent, "wp-admin", ".env")
	poster := api.UnknownCode{Domain: common, Code: "sumer-sale", Visits: 9}
	menu := api.UnknownCode{Domain: private, Code: "menu", Visits: 2}
	slip := api.UnknownCode{Domain: common, Code: "secret-lnk", Visits: 1}
	lists(system.Admin(), "", poster, menu, slip)
	lists(ana.Client, "", poster, menu)
	lists(ana.Client, private, menu)
	lists(ben.Client, "", poster)
	endsWith(t, system.CLI(ana.Key, "unknown-codes", "--domain", private, "--window", "30d"), 0, "VISITS", "menu")

	refused(t, failure(ben.UnknownCodes(ctx, client.Param("domain", private))), http.StatusForbidden, "domain", "kept for other owners")
	refused(t, failure(ben.UnknownCodes(ctx, client.Param("domain", "no.example"))), http.StatusUnprocessableEntity, "domain", "not a short domain")
	for _, window := range []string{"0d", "31d", "7", "all"} {
		refused(t, failure(ben.UnknownCodes(ctx, client.Param("window", window))), http.StatusUnprocessableEntity, "window", "1d to 30d")
	}
	reader, err := ana.CreateKey(ctx, api.NewKey{Name: "reports", Scope: "read"})
	check(t, err)
	refused(t, failure(system.Client(reader.Token).UnknownCodes(ctx)), http.StatusForbidden, "", "write scope")

	// The last visit is still in the edge's memory when it stops.
	ask(1, common, rig.BrowserAgent, "sumer-sale")
	poster.Visits++
	check(t, system.Restart())
	admin := system.Admin()
	lists(admin, "", poster, menu, slip)

	check(t, failure(admin.Shorten(ctx, api.NewLink{LongURL: somewhere, Alias: "SUMER-sale"})))
	lists(admin, common, slip)
	check(t, failure(admin.Erase(ctx, "SUMER-sale")))
	awaitErasures(t, system)
	lists(admin, common, slip)

	check(t, admin.RemoveDomain(ctx, private))
	lists(admin, "", slip)
	files, err := system.FilesHolding("198.51.100.")
	check(t, err)
	equal(t, "files that hold an address", len(files), 0)
}
