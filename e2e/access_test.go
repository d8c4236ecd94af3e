package e2e

import (
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// whomay_test.go tries every route as every kind of principal. These tests cover what follows from a call.

func TestADeletedLinkIsGoneOnlyForItsOwner(t *testing.T) {
	ana := begin(t)
	code, ctx := ana.shorten(somewhere), t.Context()
	check(t, ana.Delete(ctx, code))
	equal(t, "its owner's status", client.Status(failure(ana.Get(ctx, code))), 410)
	refused(t, failure(newUser(t, shared).Get(ctx, code)), 404, "", "there is no link")
}

func TestAnAdminActsForAnOwner(t *testing.T) {
	ana := begin(t)
	live, asAna := ana.shorten(somewhere), client.Param("owner", ana.name)
	admin := &user{Client: shared.Admin(), t: t, system: shared}
	equal(t, "owner after an admin's edit", admin.edit(live, api.Edit{Title: new("seen")}).Owner, ana.name)
	gift := admin.create(api.NewLink{LongURL: somewhere}, asAna).Code
	ana.lists("ana's links", []string{gift, live})
	admin.lists("ana's links, to an admin", []string{gift, live}, asAna)
	admin.lists("a search of everyone's links", []string{live}, client.Param("q", live))
}

func TestARefusalNamesWhatIsMissing(t *testing.T) {
	ana := begin(t)
	ctx := t.Context()
	key, err := ana.CreateKey(ctx, api.NewKey{Name: "report", Scope: "read"})
	check(t, err)
	reader := shared.Client(key.Token)
	refused(t, failure(reader.Shorten(ctx, api.NewLink{LongURL: somewhere})), 403, "", "links or write scope")
	refused(t, reader.RevokeKey(ctx, key.ID), 403, "", "the write scope")
	refused(t, failure(ana.Owners(ctx)), 403, "", "admin scope")
	refused(t, failure(ana.List(ctx, client.Param("owner", "admin"))), 403, "owner", "only an admin")
	refused(t, failure(ana.CreateKey(ctx, api.NewKey{Name: "more", Scope: "admin"})), 403, "", "only an admin")
	refused(t, failure(ana.CreateKey(ctx, api.NewKey{Name: "more", Scope: "root"})), 422, "scope", "read, links, write or admin")
	refused(t, failure(shared.Admin().CreateOwner(ctx, ana.name)), 409, "name", "exists")
	me, err := reader.Me(ctx)
	check(t, err)
	home := ana.get(ana.shorten(somewhere)).HomeRegion
	equal(t, "me", *me, api.Me{Owner: ana.name, Scope: "read", KeyID: key.ID, KeyName: "report", Region: home, Regions: []string{home}, BaseURL: baseURL})
}

func TestARevokedKeyStopsAtOnce(t *testing.T) {
	ana := begin(t)
	ctx := t.Context()
	key, err := ana.CreateKey(ctx, api.NewKey{Name: "lost", Scope: "write"})
	check(t, err)
	listed := func() bool {
		list, err := ana.Keys(ctx)
		check(t, err)
		return slices.ContainsFunc(list.Keys, func(listed api.Key) bool { return listed.ID == key.ID })
	}
	check(t, failure(shared.Client(key.Token).Me(ctx)))
	equal(t, "listed", listed(), true)
	if strings.Contains(ana.send(rig.Request{Target: "/v1/keys"}).Body, key.Token) {
		t.Error("the list of keys shows a token")
	}

	check(t, ana.RevokeKey(ctx, key.ID))
	refused(t, failure(shared.Client(key.Token).Me(ctx)), 401, "", "revoked")
	equal(t, "listed", listed(), false)
	refused(t, failure(shared.Client("wp_unknown").Me(ctx)), 401, "", "not known")
	anonymous := ana.send(rig.Request{Target: "/v1/links", Header: rig.Header{"Authorization": ""}})
	refused(t, problemIn(anonymous), 401, "Authorization", "Bearer")
	equal(t, "challenge", anonymous.Header.Get("WWW-Authenticate"), "Bearer")
}

func TestABlockSurvivesEditAndRestore(t *testing.T) {
	ana := begin(t)
	code, ctx := ana.create(api.NewLink{LongURL: somewhere, Alias: unique("blocked")}).Code, t.Context()
	stillBlocked := func(link *api.Link, err error) {
		t.Helper()
		check(t, err)
		equal(t, "block", []any{link.Blocked, link.BlockReason}, []any{true, "spam"})
		ana.visitGets(code, 410)
		ana.visitGets(strings.ToUpper(code), 410)
	}
	ana.visitGets(code, 302)
	ana.visitGets(strings.ToUpper(code), 302)
	stillBlocked(shared.Admin().Block(ctx, strings.ToUpper(code), "spam"))
	stillBlocked(ana.Edit(ctx, code, api.Edit{LongURL: new(somewhere + "2")}))
	check(t, ana.Delete(ctx, code))
	stillBlocked(ana.Restore(ctx, code, 1))

	check(t, shared.Admin().Unblock(ctx, code))
	equal(t, "blocked", ana.get(code).Blocked, false)
	ana.leadsTo("/"+code, somewhere)
}
