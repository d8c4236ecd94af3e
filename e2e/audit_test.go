package e2e

import (
	"encoding/csv"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// id is that of the user's key.
func (u *user) id() string {
	u.t.Helper()
	me, err := u.Me(u.t.Context())
	check(u.t, err)
	return me.KeyID
}

// teammate has another key of the same owner.
func (u *user) teammate(name, scope string) *user {
	u.t.Helper()
	key, err := u.CreateKey(u.t.Context(), api.NewKey{Name: name, Scope: scope})
	check(u.t, err)
	return &user{u.system.Client(key.Token), u.t, u.system, u.name}
}

// audited reads every page of the audit trail.
func (u *user) audited(options ...client.Option) (events []api.AuditEvent) {
	u.t.Helper()
	for cursor := new(string); cursor != nil; {
		page, err := u.Audit(u.t.Context(), append(options, client.Param("cursor", *cursor))...)
		check(u.t, err)
		events = append(events, page.Events...)
		cursor = page.NextCursor
	}
	return events
}

func (u *user) auditExport(format string, options ...client.Option) string {
	u.t.Helper()
	var text strings.Builder
	check(u.t, u.ExportAudit(u.t.Context(), &text, append(options, client.Param("format", format))...))
	return text.String()
}

func typesOf(events []api.AuditEvent) string {
	var types []string
	for _, event := range slices.Backward(events) {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}

func timeParam(name string, at time.Time) client.Option {
	return client.Param(name, at.Format(time.RFC3339Nano))
}

func TestTheAuditTrailListsWhoChangedWhat(t *testing.T) {
	ana, ctx, admin := begin(t), t.Context(), shared.Admin()
	script := ana.teammate("script", "links")
	scriptID := script.id()
	first, second := ana.shorten(somewhere), script.shorten(somewhere)
	script.edit(first, api.Edit{LongURL: new(somewhere + "new")})
	check(t, script.Delete(ctx, second))
	check(t, failure(admin.Block(ctx, first, "spam")))
	check(t, admin.Unblock(ctx, first))
	check(t, ana.RevokeKey(ctx, scriptID))

	all := ana.audited()
	equal(t, "types", typesOf(all),
		"owner.created key.created key.created link.created link.created link.updated link.deleted link.blocked link.unblocked key.revoked")
	equal(t, "the same in pages of one", ana.audited(client.Param("limit", "1")), all)
	equal(t, "the revoked key", all[0].Details, map[string]string{"id": scriptID, "name": "script"})
	edit := all[4]
	equal(t, "who edited", edit.By, api.Actor{ID: scriptID, Name: "script", Key: "script", Owner: ana.name})
	equal(t, "the edit", edit.Changes, []api.FieldChange{{Field: "long_url", Before: somewhere, After: somewhere + "new"}})

	equal(t, "by actor", typesOf(ana.audited(client.Param("actor", scriptID))), "link.created link.updated link.deleted")
	equal(t, "by link", typesOf(ana.audited(client.Param("link", first))), "link.created link.updated link.blocked link.unblocked")
	equal(t, "by time", typesOf(ana.audited(timeParam("since", edit.At), timeParam("until", all[2].At))), "link.updated link.deleted")
	overseer := &user{Client: admin, t: t}
	equal(t, "an admin's view of the owner", overseer.audited(client.Param("owner", ana.name)), all)
	equal(t, "lines of the export", strings.Count(ana.auditExport("jsonl"), "\n"), len(all))

	bob := newUser(t, shared)
	equal(t, "another owner's trail", typesOf(bob.audited()), "owner.created key.created")
	equal(t, "another owner's key", typesOf(bob.audited(client.Param("actor", scriptID))), "")
	refused(t, failure(bob.Audit(ctx, client.Param("link", first))), http.StatusNotFound, "", "no link")
	refused(t, failure(bob.Audit(ctx, client.Param("owner", ana.name))), http.StatusForbidden, "owner", "admin")
	refused(t, failure(ana.teammate("editor", "links").Audit(ctx)), http.StatusForbidden, "", "write scope")
	refused(t, failure(ana.Audit(ctx, client.Param("cursor", "7"))), http.StatusUnprocessableEntity, "cursor", "next_cursor")
	refused(t, failure(ana.Audit(ctx, client.Param("actor", ana.Key))), http.StatusUnprocessableEntity, "actor", "not the key itself")
	refused(t, failure(ana.Audit(ctx, timeParam("since", edit.At), timeParam("until", edit.At))), http.StatusUnprocessableEntity, "until", "later")
}

func TestTheAuditTrailHoldsNoSecretAndNoFormula(t *testing.T) {
	ana := begin(t)
	sly := ana.teammate("=1+1", "write")
	sly.create(api.NewLink{LongURL: somewhere, Options: api.Options{Password: new("open sesame")}})
	for _, format := range []string{"jsonl", "csv"} {
		text := ana.auditExport(format)
		contains(t, text, "password")
		for _, secret := range []string{"sesame", "argon2", "hash", sly.Key} {
			if strings.Contains(text, secret) {
				t.Errorf("%q is in:\n%s", secret, text)
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(ana.auditExport("csv"))).ReadAll()
	check(t, err)
	equal(t, "the latest row", rows[1][1:4], []string{"link.created", sly.id(), "'=1+1"})
}

func TestWhatIsErasedLeavesTheAuditTrailAtOnce(t *testing.T) {
	t.Parallel()
	system, ctx := ownSystem(t), t.Context()
	ana, bob, admin := newUser(t, system), newUser(t, system), &user{Client: system.Admin(), t: t}
	since := time.Now()
	code := ana.shorten(somewhere + "zqx-ana")
	check(t, failure(admin.Block(ctx, code, "zqx-reason")))
	bob.teammate("zqx-key", "write").shorten(somewhere + "zqx-bob")
	equal(t, "traces before", strings.Count(admin.auditExport("jsonl"), "zqx-") >= 4, true)

	check(t, failure(admin.Erase(ctx, code)))
	check(t, failure(admin.EraseOwner(ctx, bob.name)))
	expectNone := func() {
		t.Helper()
		equal(t, "what is left", typesOf(admin.audited(timeParam("since", since))), "link.erased owner.erased")
		equal(t, "traces", strings.Count(admin.auditExport("jsonl"), "zqx-"), 0)
		equal(t, "links to undo", len(ana.undo(api.Undo{Actor: ana.id(), Since: since}).Links), 0)
	}
	expectNone()
	awaitErasures(t, system)
	expectNone()
}

func TestAuditAndUndoCommands(t *testing.T) {
	ana := begin(t)
	script, waypost := ana.teammate("script", "write"), cliOf(t, ana.Key)
	id, code := script.id(), ana.shorten(somewhere)
	script.edit(code, api.Edit{LongURL: new(somewhere + "bad")})
	made := script.teammate("spare", "write").id()

	contains(t, waypost("history", code), id, ana.name+" (script)")
	contains(t, waypost("audit", "--since", "1h", "--actor", id), "link.updated", baseURL+"/"+code, somewhere+"bad", "key.created", "name spare")
	contains(t, waypost("audit", code, "--export", "-", "--format", "csv"), "actor_id", "link.created")
	contains(t, waypost("undo", id, "--since", "1h", "--dry-run"), "1 to restore", "leads to "+somewhere, "waypost keys revoke "+made)
	fails(t, shared.CLI(ana.Key, "undo", id), "--since")

	answering := func(answer string) rig.Command {
		command := shared.CLI(ana.Key, "undo", id, "--since", "1h")
		command.Stdin = answer
		return command
	}
	endsWith(t, answering(""), 1, "1 to restore", "[y/N]", "nothing was changed")
	endsWith(t, answering("n\n"), 1, "nothing was changed")
	ana.leadsTo("/"+code, somewhere+"bad")
	endsWith(t, answering("y\n"), 0, "1 restored")
	ana.leadsTo("/"+code, somewhere)
	contains(t, waypost("undo", id, "--since", "1h", "--yes"), "1 already as before")
	contains(t, waypost("history", code), "undoing "+id)
}
