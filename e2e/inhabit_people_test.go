package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// inhabitTeam is inhabit's part for people, their keys, shares, undoing and handing over. It returns the
// requests to record, with the statuses that they must get. None uses a session, since that would expire.
func inhabitTeam(t *testing.T, system *rig.System) []answer {
	ctx, admin, team, heir := t.Context(), system.Admin(), newUser(t, system), newUser(t, system)
	keyOf := func(person *rig.Person) string {
		key, err := person.CreateKey(ctx, api.NewKey{Name: "script", Scope: "write", ExpiresAt: new(time.Now().AddDate(50, 0, 0))})
		check(t, err)
		return key.Token
	}
	stays, leaves := team.person("manager"), team.person("manager")
	demoted, removed := keyOf(stays), keyOf(leaves)
	check(t, failure(team.ChangeRole(ctx, team.name, stays.MemberID, "editor")))
	const password = "a changed password"
	cookie := team.submit(stays.Cookie, "password", rig.Form{"current_password": rig.Password, "password": password})
	check(t, failure(rig.Send(ctx, system.APIURL, rig.Request{Method: http.MethodDelete, Target: "/session", Header: cookie.Header()})))

	undone, moved := team.shorten(somewhere+"undone"), team.shorten(somewhere+"moved")
	check(t, failure(leaves.Edit(ctx, undone, api.Edit{LongURL: new(somewhere + "mistake")})))
	check(t, team.RemoveMember(ctx, team.name, leaves.MemberID))
	check(t, failure(team.Undo(ctx, api.Undo{Actor: leaves.ID, Since: time.Now().Add(-time.Hour)})))
	erased, err := system.NewPerson(ctx, team.name, erasedText+"@example.org", "editor")
	check(t, err)
	check(t, failure(erased.Edit(ctx, moved, api.Edit{Title: new("By someone who was erased")})))
	check(t, failure(admin.ErasePerson(ctx, erased.ID)))

	team.click(moved, nil)
	team.awaitClicks(moved, 1, 0)
	check(t, failure(admin.HandOver(ctx, moved, api.Handover{Owner: heir.name})))
	share, err := team.ShareLink(ctx, undone, api.NewShare{})
	check(t, err)
	reader := share.URL[strings.Index(share.URL, "wpshare_"):]
	host := heir.addDomain(api.DomainSettings{Owners: []string{heir.name}})
	choice := rig.Request{Method: http.MethodPatch, Target: "/v1/owners/" + heir.name, Body: fmt.Sprintf(`{"default_domain": %q}`, host)}
	equal(t, "status of choosing a default domain", heir.send(choice).Status, http.StatusOK)

	get := func(key, target string, status int) answer {
		return answer{Key: key, Request: rig.Request{Target: target}, Status: status}
	}
	signIn := rig.Request{
		Method: http.MethodPost, Target: "/session/sign-in", Header: rig.Header{"X-Waypost-Dashboard": "1"},
		Body: fmt.Sprintf(`{"email": %q, "password": %q}`, stays.Email, password),
	}
	return []answer{
		{Key: team.Key, Request: signIn, Status: 204},
		get(team.Key, "/v1/owners/"+team.name+"/members", 200),
		get(system.AdminKey, "/v1/people", 200),
		get(system.AdminKey, "/v1/owners", 200),
		get(demoted, "/v1/keys", 200),
		get(demoted, "/v1/audit", 403),
		get(removed, "/v1/me", 401),
		get(reader, "/v1/shared", 200),
		get(team.Key, "/v1/links/"+undone+"/history", 200),
		get(team.Key, "/v1/links/"+moved, 404),
		get(heir.Key, "/v1/links/"+moved+"/history", 200),
		get(heir.Key, "/v1/links/"+moved+"/stats?window=all", 200),
	}
}
