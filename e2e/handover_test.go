package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// receives has an admin hand a link over to the user.
func (u *user) receives(code string) {
	u.t.Helper()
	moved, err := u.system.Admin().HandOver(u.t.Context(), code, api.Handover{Owner: u.name})
	check(u.t, err)
	equal(u.t, "the new owner", moved.Owner, u.name)
}

func (u *user) addExtraCode(code, domain string) string {
	u.t.Helper()
	added, err := u.AddCode(u.t.Context(), code, api.NewCode{Alias: unique("extra"), Domain: domain})
	check(u.t, err)
	return added.Code
}

func TestALinkIsHandedOverWhole(t *testing.T) {
	ana := begin(t)
	ben, ctx := newUser(t, shared), t.Context()
	request := api.NewLink{LongURL: somewhere, Tags: []string{"spring"}, Reuse: true, Options: api.Options{TrackConversions: new(true)}}
	code, stays := ana.create(request, client.IdempotencyKey("first")).Code, ana.shorten(somewhere)
	extra, removed := ana.addExtraCode(code, ""), ana.addExtraCode(code, "")
	check(t, ana.Delete(ctx, removed))
	token := ana.token(extra, "DE")
	ana.click(stays, nil)
	check(t, ana.convert(api.NewConversion{Click: token, Event: "sale", ID: "1"}))
	ana.awaitClicks("", 2, 0)

	trial, err := shared.Admin().HandOver(ctx, code, api.Handover{Owner: ben.name, DryRun: true})
	check(t, err)
	equal(t, "owners in and after a dry run", []string{trial.Owner, ana.get(extra).Owner}, []string{ben.name, ana.name})
	refused(t, failure(shared.Admin().HandOver(ctx, code, api.Handover{Owner: ben.name}, client.IfMatch(9))), 412, "If-Match", "changed")
	endsWith(t, shared.CLI(shared.AdminKey, "transfer", extra, ben.name), 0, code+" belongs to "+ben.name)
	ben.receives(code)
	equal(t, "the version after a repeat", ben.get(extra).Version, 2)

	for _, gone := range []string{code, extra, removed} {
		refused(t, failure(ana.History(ctx, gone)), 404, "", "no link")
		refused(t, ana.Delete(ctx, gone), 404, "", "no link")
	}
	ana.lists("ana's links", []string{stays})
	ben.lists("ben's links", []string{code}, client.Param("q", extra))
	check(t, failure(ben.Restore(ctx, removed, 1)))
	restored, err := ben.Restore(ctx, code, 1)
	check(t, err)
	equal(t, "the owner after a restore", restored.Owner, ben.name)
	history, err := ben.History(ctx, code)
	check(t, err)
	equal(t, "the handover in history", history.Events[1].Changes, []api.FieldChange{{Field: "owner", Before: ana.name, After: ben.name}})

	refused(t, failure(ana.Shorten(ctx, request, client.IdempotencyKey("first"))), 409, "Idempotency-Key", "handed over")
	if again := ana.create(request); again.Code == code || again.Owner != ana.name {
		t.Errorf("reuse gave the former owner %+v", again)
	}

	ben.click(code, nil)
	refused(t, ana.convert(api.NewConversion{Click: token, Event: "sale", ID: "2"}), 403, "click", "another owner")
	check(t, ben.convert(api.NewConversion{Click: token, Event: "sale", ID: "2"}))
	ben.awaitClicks("", 2, 0)
	ben.awaitConversions("", "sale 2 1 map[]")
	ben.awaitConversions("", "sale 2 1 map[]", client.Param("tag", "spring"))
	left := ana.awaitClicks("", 1, 0)
	equal(t, "what ana's stats have left", []any{len(left.TopLinks), left.TopLinks[0].Code.Code, len(left.Conversions)}, []any{1, stays, 0})

	check(t, shared.Admin().Suspend(ctx, ana.name, "left"))
	ben.click(extra, nil)
	check(t, shared.Admin().Suspend(ctx, ben.name, "spam"))
	ben.visitGets(code, http.StatusGone)
}

func TestAHandoverEndsTheFormerOwnersWatch(t *testing.T) {
	ana := begin(t)
	code := ana.shorten(somewhere)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, shared.APIURL+"/v1/links/"+code+"/live", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+ana.Key)
	response, err := ana.HTTP.Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	equal(t, "status", response.StatusCode, http.StatusOK)
	newUser(t, shared).receives(code)
	check(t, failure(io.Copy(io.Discard, response.Body))) // The client's timeout ends a stream that stays open.
}

func TestWhoMayHandOver(t *testing.T) {
	ana := begin(t)
	ben, admin, ctx := newUser(t, shared), shared.Admin(), t.Context()
	code := ana.shorten(somewhere)
	for _, other := range []string{ben.name, unique("nobody")} {
		refused(t, failure(ana.HandOver(ctx, code, api.Handover{Owner: other})), 403, "owner", "manager in both")
		refused(t, failure(ana.HandOverMany(ctx, api.BulkHandover{From: ana.name, Owner: other})), 403, "owner", "manager in both")
		refused(t, failure(ana.HandOverMany(ctx, api.BulkHandover{From: other, Owner: ana.name})), 403, "owner", "manager in both")
	}
	refused(t, failure(ben.HandOver(ctx, code, api.Handover{Owner: ben.name})), 404, "", "no link")
	refused(t, failure(admin.HandOver(ctx, code, api.Handover{Owner: "nobody"})), 422, "owner", "no owner")
	refused(t, failure(admin.HandOver(ctx, code, api.Handover{})), 422, "owner", "new owner")
	refused(t, failure(admin.HandOverMany(ctx, api.BulkHandover{Owner: ben.name})), 422, "from", "owner who has")
	refused(t, failure(admin.HandOverMany(ctx, api.BulkHandover{From: ana.name, Owner: ben.name, Cursor: "x"})), 422, "cursor", "next_cursor")

	// An admin can take a link out of a suspension, but its own block goes with it.
	blocked := ana.shorten(somewhere)
	check(t, failure(admin.Block(ctx, blocked, "phishing")))
	check(t, admin.Suspend(ctx, ana.name, "unpaid"))
	ana.visitGets(code, http.StatusGone)
	ben.receives(code)
	ben.receives(blocked)
	ben.click(code, nil)
	ben.visitGets(blocked, http.StatusGone)
}

func TestAManagerInBothOwnersHandsOver(t *testing.T) {
	ana := begin(t)
	ben, cy, admin, ctx := newUser(t, shared), newUser(t, shared), shared.Admin(), t.Context()
	person := ana.person("manager")
	ana.submit(person.Cookie, "join", rig.Form{"token": ben.invite(person.Email, "manager"), "password": rig.Password})
	ana.submit(person.Cookie, "join", rig.Form{"token": cy.invite(person.Email, "editor"), "password": rig.Password})
	code, kept, edited := ana.shorten(somewhere), ana.shorten(somewhere), cy.shorten(somewhere)
	handOver := func(code, to string) error { return failure(person.HandOver(ctx, code, api.Handover{Owner: to})) }

	refused(t, handOver(code, cy.name), 403, "", "role manager")
	refused(t, handOver(edited, ana.name), 403, "", "role manager")
	for _, strange := range []string{"admin", unique("nobody")} {
		refused(t, handOver(code, strange), 403, "owner", "manager in both")
	}
	key, err := person.CreateKey(ctx, api.NewKey{Name: "theirs", Scope: "write"})
	check(t, err)
	refused(t, failure(shared.Client(key.Token).HandOver(ctx, code, api.Handover{Owner: ben.name})), 403, "owner", "manager in both")

	// One code on a domain that is kept for the old owner holds the whole link back.
	host := unique("brand") + ".example"
	check(t, failure(admin.AddDomain(ctx, decode[api.NewDomain](t, fmt.Sprintf(`{"host": %q, "owners": [%q]}`, host, ana.name)))))
	free := ana.addExtraCode(kept, "")
	ana.addExtraCode(kept, host)
	refused(t, handOver(kept, ben.name), 403, "domain", host)
	equal(t, "the owner of its other code", ana.get(free).Owner, ana.name)

	for _, suspended := range []string{ana.name, ben.name} {
		check(t, admin.Suspend(ctx, suspended, "spam"))
		refused(t, handOver(code, ben.name), 403, "", "suspended")
		check(t, admin.Reinstate(ctx, suspended))
	}
	check(t, handOver(code, ben.name))
	check(t, handOver(code, ben.name))
	equal(t, "the version after a repeat", ben.get(code).Version, 2)
	for _, party := range []*user{ana, ben} {
		contains(t, party.send(rig.Request{Target: "/v1/audit"}).Body, "link.transferred", person.Email)
	}

	ana.shorten(somewhere)
	page, err := person.HandOverMany(ctx, api.BulkHandover{From: ana.name, Owner: ben.name})
	check(t, err)
	equal(t, "moved, failed and the first", []any{page.Moved, page.Failed, page.Links[0].Problem.Field}, []any{1, 1, "domain"})
}

func TestATagsLinksOrAllAreHandedOver(t *testing.T) {
	ana := begin(t)
	ben, ctx := newUser(t, shared), t.Context()
	const tagged = 120 // more than a page
	atOnce(tagged, func(int) {
		check(t, failure(shared.Admin().Shorten(ctx, api.NewLink{LongURL: somewhere, Tags: []string{"Spring"}}, client.Param("owner", ana.name))))
	})
	plain, deleted := ana.shorten(somewhere), ana.shorten(somewhere)
	extra := ana.addExtraCode(deleted, "")
	check(t, ana.Delete(ctx, deleted))
	transfer := func(args ...string) rig.Command {
		return shared.CLI(shared.AdminKey, append([]string{"owners", "transfer", ana.name, ben.name}, args...)...)
	}

	endsWith(t, transfer("--dry-run"), 0, plain, deleted, fmt.Sprintf("would be handed over to %s: %d.", ben.name, tagged+2))
	endsWith(t, transfer("--tag", ""), 1, "tag is empty")
	refused(t, failure(shared.Admin().HandOverMany(ctx, api.BulkHandover{From: ana.name, Owner: ben.name, Tag: new("")})), 422, "tag", "empty")
	nullTag := fmt.Sprintf(`{"from": %q, "owner": %q, "tag": null}`, ana.name, ben.name)
	asAdmin := rig.Header{"Authorization": "Bearer " + shared.AdminKey}
	refused(t, problemIn(ana.send(rig.Request{Method: http.MethodPost, Target: "/v1/bulk/transfer", Header: asAdmin, Body: nullTag})), 422, "tag", "")
	ben.lists("after a dry run", nil)
	endsWith(t, transfer("--tag", "spring"), 0, fmt.Sprintf(": %d.", tagged))
	ana.lists("what the tag has left", []string{plain})
	equal(t, "ben's links", len(ben.codes()), tagged)

	endsWith(t, transfer(), 0, ": 2.")
	endsWith(t, transfer(), 0, ": 0.")
	ben.lists("the deleted links", []string{deleted}, client.Param("deleted", "true"))
	check(t, failure(ben.Restore(ctx, deleted, 1)))
	equal(t, "the link of the extra code", ben.get(extra).Code, deleted)
}

func TestErasureFollowsAHandover(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana, ben, ctx := newUser(t, system), newUser(t, system), t.Context()
	const moved, left = "zqxmoved", "zqxleft"
	code := ana.create(api.NewLink{LongURL: somewhere + moved, Options: api.Options{TrackConversions: new(true)}}).Code
	extra, stays := ana.addExtraCode(code, ""), ana.shorten(somewhere+left)
	token, err := system.ClickForToken(ctx, code, rig.Header{"Referer": "https://" + moved + ".example/"})
	check(t, err)
	check(t, ana.convert(api.NewConversion{Click: token, Event: "sale", ID: moved}))
	ana.click(stays+"?utm_source="+left, nil)
	ana.edit(code, api.Edit{LongURL: new(somewhere)})
	ana.awaitClicks("", 2, 0)
	ben.receives(code)

	erase := func(owner, text string) {
		t.Helper()
		check(t, failure(system.Admin().EraseOwner(ctx, owner)))
		refused(t, failure(system.Admin().HandOver(ctx, stays, api.Handover{Owner: "admin"})), 410, "", "erased")
		awaitErasures(t, system)
		found, err := system.FilesHolding(text)
		check(t, err)
		equal(t, "files with "+text, found, nil)
		check(t, failure(system.Command("verify").Output()))
	}
	isWhole := func(ben *user) {
		t.Helper()
		history, err := ben.History(ctx, extra)
		check(t, err)
		equal(t, "history", []any{len(history.Events), history.Events[0].Link.LongURL}, []any{3, somewhere + moved})
		equal(t, "referrers", shares(ben.awaitClicks("", 1, 0), "referrer"), map[string]uint64{moved + ".example": 1})
		ben.awaitConversions("", "sale 1 1 map[]")
	}
	erase(ana.name, left)
	isWhole(ben)
	refused(t, failure(system.Admin().HandOver(ctx, code, api.Handover{Owner: ana.name})), 422, "owner", "no owner")

	// The logs alone must still give all of it, and so must a backup.
	archive := filepath.Join(t.TempDir(), "backup.zip")
	endsWith(t, system.Command("backup", archive), 0, "Wrote")
	for _, restores := range []bool{false, true} {
		check(t, system.Stop())
		check(t, system.Options.Stores.Drop())
		if restores {
			check(t, os.RemoveAll(system.DataDir))
			endsWith(t, system.Command("restore", archive), 0, "Restored")
		} else {
			for _, suffix := range []string{"", "-wal", "-shm"} {
				check(t, os.RemoveAll(filepath.Join(system.DataDir, "stats.db"+suffix)))
			}
		}
		check(t, system.Start())
		ben.reconnect()
		isWhole(ben)
	}

	erase(ben.name, moved)
	ben.visitGets(code, http.StatusGone)
	ben.visitGets(extra, http.StatusGone)
}
