package e2e

import (
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func TestAnotherOwnersLinkDoesNotExist(t *testing.T) {
	ana := begin(t)
	ben, ctx := newUser(t, shared), t.Context()
	live, deleted := ana.shorten(somewhere), ana.shorten(somewhere)
	check(t, ana.Delete(ctx, deleted))
	for _, code := range []string{live, deleted, unique("none")} {
		for _, err := range []error{
			failure(ben.Get(ctx, code)), failure(ben.Stats(ctx, code)), failure(ben.History(ctx, code)),
			failure(ben.Edit(ctx, code, api.Edit{Title: new("mine")})), ben.Delete(ctx, code), failure(ben.Restore(ctx, code, 1)),
		} {
			refused(t, err, 404, "", "there is no link")
		}
	}
	asAna := client.Param("owner", ana.name)
	ben.lists("ben's links", nil)
	refused(t, failure(ben.List(ctx, asAna)), 403, "owner", "admin")
	refused(t, failure(ben.Keys(ctx, asAna)), 403, "owner", "admin")
	refused(t, failure(ben.Shorten(ctx, api.NewLink{LongURL: somewhere}, asAna)), 403, "", "admin")
	equal(t, "version", ana.get(live).Version, 1)

	admin := &user{Client: shared.Admin(), t: t, system: shared}
	equal(t, "owner after an admin's edit", admin.edit(live, api.Edit{Title: new("seen")}).Owner, ana.name)
	gift := admin.create(api.NewLink{LongURL: somewhere}, asAna).Code
	ana.lists("ana's links", []string{gift, live})
	admin.lists("ana's links, to an admin", []string{gift, live}, asAna)
	admin.lists("a search of everyone's links", []string{live}, client.Param("q", live))
}

func TestScopesLimitAKey(t *testing.T) {
	ana := begin(t)
	code, ctx := ana.shorten(somewhere), t.Context()
	key, err := ana.CreateKey(ctx, api.NewKey{Name: "report", Scope: "read"})
	check(t, err)
	reader := shared.Client(key.Token)
	for _, err := range []error{
		failure(reader.Get(ctx, code)), failure(reader.List(ctx)), failure(reader.Stats(ctx, code)), failure(reader.History(ctx, code)),
	} {
		check(t, err)
	}
	for _, err := range []error{
		failure(reader.Shorten(ctx, api.NewLink{LongURL: somewhere})), failure(reader.Edit(ctx, code, api.Edit{Title: new("t")})),
		reader.Delete(ctx, code), failure(reader.Restore(ctx, code, 1)),
		failure(reader.CreateKey(ctx, api.NewKey{Name: "more", Scope: "write"})), reader.RevokeKey(ctx, key.ID),
	} {
		refused(t, err, 403, "", "write scope")
	}
	for _, err := range []error{
		failure(ana.Block(ctx, code, "")), ana.Unblock(ctx, code), failure(ana.Owners(ctx)), failure(ana.CreateOwner(ctx, unique("x"))),
		failure(ana.CreateKey(ctx, api.NewKey{Name: "more", Scope: "admin"})),
		failure(ana.CreateKey(ctx, api.NewKey{Name: "more", Scope: "read", Owner: "admin"})),
	} {
		refused(t, err, 403, "", "admin")
	}
	refused(t, failure(ana.CreateKey(ctx, api.NewKey{Name: "more", Scope: "root"})), 422, "scope", "read, links, write or admin")
	refused(t, failure(shared.Admin().CreateOwner(ctx, ana.name)), 409, "name", "exists")
	me, err := reader.Me(ctx)
	check(t, err)
	home := ana.get(code).HomeRegion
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
	refused(t, newUser(t, shared).RevokeKey(ctx, key.ID), 404, "", "no such key")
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
