package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func (u *user) addDomain(settings api.DomainSettings) string {
	u.t.Helper()
	domain, err := u.system.Admin().AddDomain(u.t.Context(), api.NewDomain{Host: unique("Go") + ".example", DomainSettings: settings})
	check(u.t, err)
	return domain.Host
}

func TestEachDomainHasItsOwnCodesAndOwners(t *testing.T) {
	u, admin := begin(t), shared.Admin()
	host := u.addDomain(api.DomainSettings{Owners: []string{u.name}, RootURL: new("example.org/home"), CodeStyle: new("short")})
	at := func(target string) []any {
		response := u.visit(rig.Request{Target: target, Header: rig.Header{"Host": strings.ToUpper(host) + ".:443"}})
		return []any{response.Status, response.Location()}
	}
	alias := unique("both")
	u.create(api.NewLink{LongURL: somewhere + "default", Alias: alias})
	equal(t, "before it exists there", at("/"+alias), []any{404, ""})
	equal(t, "short URL", u.create(api.NewLink{LongURL: somewhere + "own", Alias: alias, Domain: host}).ShortURL, "https://"+host+"/"+alias)
	equal(t, "on the domain", at("/"+alias), []any{302, somewhere + "own"})
	u.leadsTo("/"+alias, somewhere+"default")
	equal(t, "root", at("/"), []any{302, somewhere + "home"})
	minted := u.create(api.NewLink{LongURL: somewhere}, client.Param("domain", host)).Code
	equal(t, "length of the domain's codes", len(minted), 7)
	u.lists("on the domain", []string{minted, alias}, client.Param("domain", host))
	u.lists("on all domains", []string{alias, minted, alias}, client.Param("domain", "*"), client.Param("limit", "1"))

	refused(t, failure(newUser(t, shared).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Domain: host})), 403, "domain", "other owners")
	refused(t, failure(u.Shorten(t.Context(), api.NewLink{LongURL: "http://" + host + "./x"})), 422, "long_url", "loop")
	refused(t, failure(admin.AddDomain(t.Context(), api.NewDomain{Host: host})), 409, "host", "already")
	refused(t, failure(admin.AddDomain(t.Context(), api.NewDomain{Host: "192.0.2.1"})), 422, "host", "a name")

	check(t, failure(admin.EditDomain(t.Context(), host, api.DomainSettings{NotFoundURL: new(somewhere + "lost")})))
	equal(t, "not found", at("/nothing"), []any{302, somewhere + "lost"})
	check(t, admin.RemoveDomain(t.Context(), host))
	equal(t, "once removed", at("/"+alias), []any{http.StatusNotFound, ""})
	check(t, failure(admin.AddDomain(t.Context(), api.NewDomain{Host: host})))
	equal(t, "once back", at("/"+minted), []any{302, somewhere})
}

func TestADomainServesTheFilesThatOpenItsLinksInApps(t *testing.T) {
	u, admin := begin(t), shared.Admin()
	const apple, android = "/.well-known/apple-app-site-association", "/.well-known/assetlinks.json"
	host := u.addDomain(api.DomainSettings{NotFoundURL: new(somewhere), AppleAppSiteAssociation: []byte(`{"applinks": {"details": []}}`)})
	at := func(target string) *rig.Response {
		return u.visit(rig.Request{Target: target, Header: rig.Header{"Host": host}})
	}
	equal(t, "Apple's file", at(apple).Body, `{"applinks":{"details":[]}}`)
	equal(t, "its type", at(apple).Header.Get("Content-Type"), "application/json")
	equal(t, "a file that is not set", at(android).Status, 404)
	equal(t, "on another domain", u.visit(rig.Request{Target: apple}).Status, 404)

	file := filepath.Join(t.TempDir(), "assetlinks.json")
	check(t, os.WriteFile(file, []byte("\ufeff[\r\n {\"relation\": []}\r\n]\r\n"), 0o600))
	succeeds(t, shared.CLI(admin.Key, "domains", "edit", host, "--assetlinks", file, "--apple-app-site-association", ""))
	equal(t, "Android's file", at(android).Body, `[{"relation":[]}]`)
	equal(t, "a removed file", at(apple).Status, 404)

	refused(t, failure(admin.EditDomain(t.Context(), host, api.DomainSettings{AssetLinks: []byte(`{}`)})), 422, "assetlinks", "array")
	large := []byte(`["` + strings.Repeat("a", 32<<10) + `"]`)
	refused(t, failure(admin.EditDomain(t.Context(), host, api.DomainSettings{AssetLinks: large})), 422, "assetlinks", "32 KiB")
	equal(t, "an owner's edit", client.Status(failure(u.EditDomain(t.Context(), host, api.DomainSettings{AssetLinks: []byte(`[]`)}))), 403)
}
