package e2e

import (
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func (u *user) chooseDomain(host string) {
	u.t.Helper()
	owner, err := u.EditOwner(u.t.Context(), u.name, api.OwnerSettings{DefaultDomain: &host})
	check(u.t, err)
	equal(u.t, "the default domain", owner.DefaultDomain, host)
}

func TestLinksWithoutADomainGoToTheOwnersDefault(t *testing.T) {
	ana, ctx := begin(t), t.Context()
	ben, host := newUser(t, shared), ana.addDomain(api.DomainSettings{Owners: []string{ana.name}})
	earlier := ana.create(api.NewLink{LongURL: somewhere + "earlier"})
	export := ana.send(rig.Request{Target: "/v1/export"}).Body
	ana.chooseDomain(host)

	// A script that names no domain finds the links from before and after.
	made := ana.create(api.NewLink{LongURL: somewhere + "later"})
	equal(t, "domain", made.Domain, host)
	equal(t, "domains read", []string{ana.get(made.Code).Domain, ana.get(earlier.Code).Domain}, []string{host, earlier.Domain})
	equal(t, "domain edited", ana.edit(made.Code, api.Edit{Title: new("Menu")}).Domain, host)
	ana.lists("every link", []string{made.Code, earlier.Code})
	refused(t, failure(ana.Get(ctx, made.Code, client.Param("domain", earlier.Domain))), 404, "", "no link")

	// Where both domains have a code, Location still leads to the link that was made.
	alias := unique("menu")
	ana.create(api.NewLink{LongURL: somewhere + "own", Alias: alias})
	twin := ana.send(rig.Request{Method: "POST", Target: "/v1/shorten?domain=" + earlier.Domain, Body: `{"long_url": "` + somewhere + `twin", "alias": "` + alias + `"}`})
	contains(t, ana.send(rig.Request{Target: twin.Header.Get("Location")}).Body, somewhere+"twin")
	equal(t, "the one that a bare code means", ana.get(alias).Domain, host)

	bulk, err := ana.Bulk(ctx, "create", []api.NewLink{{LongURL: somewhere}})
	check(t, err)
	equal(t, "domain in bulk", bulk.Results[0].Link.Domain, host)
	ana.send(rig.Request{Method: "POST", Target: "/v1/import", Body: "long_url,alias\n" + somewhere + "," + alias + "-imported\n"})
	equal(t, "domain of an import", ana.get(alias+"-imported").Domain, host)
	contains(t, export, earlier.Code)
	contains(t, ana.send(rig.Request{Method: "POST", Target: "/v1/import", Body: export}).Body, `"unchanged":1`)
	forAna, err := shared.Admin().Shorten(ctx, api.NewLink{LongURL: somewhere}, client.Param("owner", ana.name))
	check(t, err)
	equal(t, "domain of an admin's link for the owner", forAna.Domain, host)
	equal(t, "another owner's domain", ben.create(api.NewLink{LongURL: somewhere}).Domain, earlier.Domain)

	refused(t, failure(ben.EditOwner(ctx, ana.name, api.OwnerSettings{DefaultDomain: new("")})), 403, "owner", "admin")
	refused(t, failure(ben.EditOwner(ctx, ben.name, api.OwnerSettings{DefaultDomain: &host})), 422, "default_domain", "other owners")
	refused(t, failure(ben.EditOwner(ctx, ben.name, api.OwnerSettings{DefaultDomain: new("nowhere.example")})), 422, "default_domain", "not a short domain")
	refused(t, failure(shared.Admin().EditOwner(ctx, "nobody", api.OwnerSettings{DefaultDomain: new("")})), 404, "", "no owner")
}

func TestADefaultDomainRestsWhileItIsRemovedOrClosed(t *testing.T) {
	ana, admin, ctx := begin(t), shared.Admin(), t.Context()
	host, usual := ana.addDomain(api.DomainSettings{}), ana.create(api.NewLink{LongURL: somewhere}).Domain
	goesTo := func(when, want string) {
		t.Helper()
		equal(t, "domain "+when, ana.create(api.NewLink{LongURL: somewhere}).Domain, want)
	}
	endsWith(t, shared.CLI(ana.Key, "owners", "edit", ana.name, "--default-domain", host), 0, "go to "+host)
	check(t, admin.RemoveDomain(ctx, host))
	goesTo("while it is removed", usual)
	check(t, failure(admin.AddDomain(ctx, api.NewDomain{Host: host})))
	goesTo("once it is back", host)
	check(t, failure(admin.EditDomain(ctx, host, api.DomainSettings{Owners: []string{"admin"}})))
	goesTo("while it is closed", usual)
	check(t, failure(admin.EditDomain(ctx, host, api.DomainSettings{Owners: []string{}})))
	found, err := admin.Owners(ctx, client.Param("q", ana.name), client.Param("limit", "1"))
	check(t, err)
	equal(t, "in the list of owners", []any{len(found.Owners), found.Owners[0].DefaultDomain}, []any{1, host})
	equal(t, "status of a null", ana.send(rig.Request{Method: "PATCH", Target: "/v1/owners/" + ana.name, Body: `{"default_domain": null}`}).Status, 200)
	goesTo("once it is cleared", usual)
}

func TestAHandoverFindsABareCodeOnTheOwnersDefault(t *testing.T) {
	t.Parallel()
	ana, ben := newUser(t, shared), newUser(t, shared)
	_, boss := (&user{shared.Admin(), t, shared, "admin"}).makeKey(api.NewKey{Name: "boss", Scope: "admin", Owner: ana.name})
	ana.chooseDomain(ana.addDomain(api.DomainSettings{}))
	moved := boss.send(rig.Request{Method: "POST", Target: "/v1/links/" + ana.shorten(somewhere) + "/transfer", Body: `{"owner": "` + ben.name + `"}`})
	equal(t, "the owner", decode[api.Link](t, moved.Body).Owner, ben.name)
}
