package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
)

func TestARemovedPersonsChangesAreListedAndUndone(t *testing.T) {
	t.Parallel()
	system, ctx := ownSystem(t), t.Context()
	ana := newUser(t, system)
	manager, code := &user{Client: ana.person("manager").Client, t: t}, ana.shorten(somewhere)
	since := time.Now()
	leaver := ana.person("editor")
	check(t, failure(leaver.Edit(ctx, code, api.Edit{LongURL: new(badPlace)})))
	refused(t, failure(leaver.Audit(ctx)), http.StatusForbidden, "", "manager")
	check(t, failure(manager.ChangeRole(ctx, ana.name, leaver.MemberID, "viewer")))
	check(t, manager.RemoveMember(ctx, ana.name, leaver.MemberID))

	events := manager.audited(timeParam("since", since))
	equal(t, "types", typesOf(events), "member.invited member.joined link.updated member.updated member.removed")
	equal(t, "who edited", events[2].By, api.Actor{ID: leaver.ID, Name: leaver.Email, Owner: ana.name})
	equal(t, "the invitation", events[4].Details, map[string]string{"member_id": leaver.MemberID, "name": leaver.Email, "role": "editor"})
	for _, id := range []string{leaver.ID, leaver.MemberID} {
		equal(t, "their own", typesOf(manager.audited(client.Param("actor", id))), "member.joined link.updated")
		equal(t, "a preview", manager.undo(api.Undo{Actor: id, Since: since, DryRun: true}).Counts, map[string]int{"restored": 1})
	}

	admin := &user{Client: system.Admin(), t: t}
	check(t, failure(admin.ResetPassword(ctx, leaver.ID)))
	check(t, failure(admin.ErasePerson(ctx, leaver.ID)))
	if text := admin.auditExport("jsonl"); strings.Contains(text, leaver.Email) {
		t.Errorf("an erased person's address is in:\n%s", text)
	}
	equal(t, "the latest, for an admin", admin.audited()[0].Type, "person.erased")
	equal(t, "the latest, for the owner", manager.audited()[0].Type, "member.removed")
	manager.undo(api.Undo{Actor: leaver.ID, Since: since})
	ana.leadsTo("/"+code, somewhere)
}
