package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func newEmail() string { return unique("someone") + "@example.org" }

// person adds someone to the user's owner.
func (u *user) person(role string) *rig.Person {
	u.t.Helper()
	person, err := u.system.NewPerson(u.t.Context(), u.name, newEmail(), role)
	check(u.t, err)
	return person
}

// invite gives an invitation's token.
func (u *user) invite(email, role string) string {
	u.t.Helper()
	invited, err := u.Invite(u.t.Context(), u.name, email, role)
	check(u.t, err)
	return rig.TokenIn(invited.InviteURL)
}

func (u *user) submit(cookie rig.Cookie, route string, form rig.Form) rig.Cookie {
	u.t.Helper()
	next, err := u.system.Submit(u.t.Context(), cookie, route, form)
	check(u.t, err)
	return next
}

func (u *user) whoIs(cookie rig.Cookie) *api.Me {
	u.t.Helper()
	me, err := u.system.As(cookie).Me(u.t.Context())
	check(u.t, err)
	return me
}

func (u *user) hasEnded(cookie rig.Cookie) {
	u.t.Helper()
	refused(u.t, failure(u.system.As(cookie).Me(u.t.Context())), http.StatusUnauthorized, "", "session has ended")
}

func (u *user) members() (lines []string) {
	u.t.Helper()
	list, err := u.Members(u.t.Context(), u.name)
	check(u.t, err)
	for _, member := range list.Members {
		lines = append(lines, fmt.Sprint(member.Email, " ", member.Role, " ", member.Status, " ", member.LastManager))
	}
	return lines
}

func TestAnInvitationWorksOnce(t *testing.T) {
	u, ctx, email := begin(t), t.Context(), newEmail()
	invited, err := u.Invite(ctx, u.name, " "+strings.ToUpper(email), "manager")
	check(t, err)
	contains(t, invited.InviteURL, shared.APIURL+"/#/join?token=")
	equal(t, "members", u.members(), []string{email + " manager invited false"})

	token := rig.TokenIn(invited.InviteURL)
	refused(t, failure(shared.Submit(ctx, "", "join", rig.Form{"token": token, "password": "short"})), 422, "password", "at least 10")
	refused(t, failure(shared.Submit(ctx, "", "join", rig.Form{"token": token + "x", "password": rig.Password})), 404, "", "not known")
	statuses := make([]int, 4)
	atOnce(len(statuses), func(i int) {
		statuses[i] = client.Status(failure(shared.Submit(ctx, "", "join", rig.Form{"token": token, "password": rig.Password})))
	})
	slices.Sort(statuses)
	equal(t, "four joins at once", statuses, []int{0, 410, 410, 410})
	equal(t, "members", u.members(), []string{email + " manager active true"})

	me := u.whoIs(u.submit("", "sign-in", rig.Form{"email": email, "password": rig.Password}))
	equal(t, "signed in as", []string{me.Owner, me.Scope, me.Person.Email}, []string{u.name, "write", email})
	if strings.Contains(shared.Logs(), token) {
		t.Error("the log holds an invitation's token")
	}
}

func TestBadInvitations(t *testing.T) {
	u, ctx := begin(t), t.Context()
	for _, email := range []string{"", "ada", "Ada <ada@example.org>", "a@example.org, b@example.org", "a\n@example.org"} {
		refused(t, failure(u.Invite(ctx, u.name, email, "viewer")), 422, "email", "email")
	}
	refused(t, failure(u.Invite(ctx, u.name, strings.Repeat("a", 250)+"@example.org", "viewer")), 422, "email", "254 bytes")
	for _, role := range []string{"admin", "owner", "write"} {
		refused(t, failure(u.Invite(ctx, u.name, newEmail(), role)), 422, "role", "viewer, editor or manager")
	}
	refused(t, failure(shared.Admin().Invite(ctx, "nobody", newEmail(), "viewer")), 404, "", "no owner")
}

func TestAnInvitationNeverOpensAnAccount(t *testing.T) {
	u, stranger := begin(t), newUser(t, shared)
	victim := u.person("manager")
	cookie := u.submit("", "join", rig.Form{"token": stranger.invite(victim.Email, "viewer"), "password": "a password of my own"})
	impostor := u.whoIs(cookie).Person
	if impostor.ID == victim.ID || len(impostor.Memberships) != 1 {
		t.Errorf("the invitation's maker became %+v", impostor)
	}
	refused(t, failure(shared.Submit(t.Context(), cookie, "owner", rig.Form{"owner": u.name})), 403, "owner", "do not belong")
	signedIn := u.whoIs(u.submit("", "sign-in", rig.Form{"email": victim.Email, "password": rig.Password}))
	equal(t, "the account that the first password opens", signedIn.Person.ID, victim.ID)
}

func TestAPersonSwitchesBetweenOwners(t *testing.T) {
	agency, second, third, ctx := begin(t), newUser(t, shared), newUser(t, shared), t.Context()
	ada, theirs := agency.person("manager"), second.shorten("example.org/theirs")
	refused(t, failure(ada.Get(ctx, theirs)), 404, "", "")

	there := agency.submit(ada.Cookie, "join", rig.Form{"token": second.invite(ada.Email, "viewer")})
	check(t, failure(shared.As(there).Get(ctx, theirs)))
	refused(t, shared.As(there).Delete(ctx, theirs), 403, "", "needs the role editor")
	// Giving one's own password again joins with the same account.
	agency.submit("", "join", rig.Form{"token": third.invite(ada.Email, "editor"), "password": rig.Password})
	equal(t, "owners", len(agency.whoIs(there).Person.Memberships), 3)
	refused(t, failure(shared.Submit(ctx, there, "join", rig.Form{"token": second.invite(ada.Email, "manager")})), 409, "", "already")

	back := agency.submit(there, "owner", rig.Form{"owner": agency.name})
	equal(t, "owner", agency.whoIs(back).Owner, agency.name)
	staleTab := back.Header()
	staleTab["X-Waypost-Owner"] = second.name
	response, err := rig.Send(ctx, shared.APIURL, rig.Request{Target: "/v1/links", Header: staleTab})
	check(t, err)
	refused(t, problemIn(response), 401, "", "switched to another owner")
}

func TestARoleLimitsAPersonAndTheirKeys(t *testing.T) {
	u, ctx := begin(t), t.Context()
	ada := u.person("manager")
	key, err := ada.CreateKey(ctx, api.NewKey{Name: "script", Scope: "write"})
	check(t, err)
	invited, err := ada.Invite(ctx, u.name, newEmail(), "manager")
	check(t, err)

	check(t, failure(ada.ChangeRole(ctx, u.name, ada.MemberID, "viewer")))
	refused(t, failure(ada.Shorten(ctx, api.NewLink{LongURL: "example.org"})), 403, "", "needs the role editor")
	refused(t, failure(shared.Client(key.Token).Shorten(ctx, api.NewLink{LongURL: "example.org"})), 403, "", "this key has read")
	join := rig.Form{"token": rig.TokenIn(invited.InviteURL), "password": rig.Password}
	refused(t, failure(shared.Submit(ctx, "", "join", join)), 410, "", "can no longer invite")
}

func TestRemovalEndsSessionsAndKeys(t *testing.T) {
	u, other, ctx := begin(t), newUser(t, shared), t.Context()
	ada := u.person("manager")
	elsewhere := u.submit(ada.Cookie, "join", rig.Form{"token": other.invite(ada.Email, "viewer")})
	first, err := ada.CreateKey(ctx, api.NewKey{Name: "first", Scope: "write"})
	check(t, err)
	second, err := shared.Client(first.Token).CreateKey(ctx, api.NewKey{Name: "second", Scope: "read"})
	check(t, err)
	refused(t, other.RemoveMember(ctx, other.name, ada.MemberID), 404, "", "no such member")

	check(t, u.RemoveMember(ctx, u.name, ada.MemberID))
	check(t, u.RemoveMember(ctx, u.name, ada.MemberID))
	u.hasEnded(ada.Cookie)
	for _, key := range []*api.CreatedKey{first, second} {
		equal(t, "status for the key "+key.Name, client.Status(failure(shared.Client(key.Token).Me(ctx))), 401)
	}
	equal(t, "her other owner", u.whoIs(elsewhere).Owner, other.name)

	// A new invitation brings back nothing of the old one.
	u.submit(elsewhere, "join", rig.Form{"token": u.invite(ada.Email, "manager")})
	u.hasEnded(ada.Cookie)
	equal(t, "status for the old key", client.Status(failure(shared.Client(first.Token).Me(ctx))), 401)
}

func TestRemovalWithdrawsASpareInvitation(t *testing.T) {
	u, other, ctx := begin(t), newUser(t, shared), t.Context()
	ada, colleague := u.person("editor"), newEmail()
	spare, elsewhere := u.invite(ada.Email, "editor"), other.invite(ada.Email, "viewer")
	u.invite(colleague, "viewer")

	check(t, u.RemoveMember(ctx, u.name, ada.MemberID))
	refused(t, failure(shared.Submit(ctx, "", "join", rig.Form{"token": spare, "password": rig.Password})), 404, "", "withdrawn")
	equal(t, "members", u.members(), []string{colleague + " viewer invited false"})
	u.submit("", "join", rig.Form{"token": elsewhere, "password": rig.Password})
}

func TestLowerCaseMakesNoAddressIntoAnother(t *testing.T) {
	u := begin(t)
	u.invite("\u212Aim@K\u0130T.example", "viewer") // The Kelvin sign, and a dotted I.
	u.invite("ÉVA@example.org", "viewer")
	equal(t, "members", u.members(), []string{"\u212Aim@k\u0130t.example viewer invited false", "éva@example.org viewer invited false"})
}

func TestGuessesAreLimitedAndRevealNobody(t *testing.T) {
	rig.StoresDoNotMatter(t)
	u := begin(t)
	answers := func(email string) (all []string) {
		for len(all) < 30 {
			err := failure(shared.Submit(t.Context(), "", "sign-in", rig.Form{"email": email, "password": "a wrong guess"}))
			all = append(all, fmt.Sprint(client.Status(err), " ", err))
			if client.Status(err) != http.StatusUnauthorized {
				break
			}
		}
		return slices.Compact(all)
	}
	known, unknown := answers(u.person("viewer").Email), answers(newEmail())
	equal(t, "answers for an unknown address", unknown, known)
	contains(t, strings.Join(known, "\n"), "401 ", "429 ")
}

func TestOneGuesserBehindAProxyLocksNobodyOut(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system := ownSystem(t, "--trusted-proxies", "loopback")
	ada := newUser(t, system).person("viewer")
	signIn := func(from, password string) int {
		header := rig.Header{"X-Waypost-Dashboard": "1", "X-Forwarded-For": from}
		body := fmt.Sprintf(`{"email": %q, "password": %q}`, ada.Email, password)
		response, err := rig.Send(t.Context(), system.APIURL, rig.Request{Method: http.MethodPost, Target: "/session/sign-in", Header: header, Body: body})
		check(t, err)
		return response.Status
	}
	for i := range 50 {
		signIn(fmt.Sprintf("2001:db8::%x", i), "a wrong guess")
	}
	equal(t, "the guesser's status", signIn("2001:db8::ffff", rig.Password), http.StatusTooManyRequests)
	equal(t, "her own status", signIn("203.0.113.7", rig.Password), http.StatusNoContent)
}

func TestPeopleFromATerminal(t *testing.T) {
	u, email := begin(t), newEmail()
	ada := u.person("manager")
	endsWith(t, shared.CLI(u.Key, "members", "invite", email, "--role", "viewer"), 0, "/#/join?token=", "as viewer")
	endsWith(t, shared.CLI(u.Key, "members", "role", email, "editor"), 0, "editor", "invited")
	endsWith(t, shared.CLI(u.Key, "members", "role", ada.Email, "viewer"), 1, "last manager", "--yes")
	endsWith(t, shared.CLI(u.Key, "members", "remove", ada.Email), 1, "last manager", "--yes")
	endsWith(t, shared.CLI(shared.AdminKey, "people", "--search", ada.Email), 0, ada.ID, u.name+" (manager)")
	endsWith(t, shared.CLI(shared.AdminKey, "people", "reset", ada.ID), 0, "/#/reset?token=")
	endsWith(t, shared.CLI(shared.AdminKey, "people", "erase", ada.ID), 1, "--yes")
	endsWith(t, shared.CLI(u.Key, "members", "remove", ada.MemberID, "--yes"), 0, "Removed "+ada.Email)
	equal(t, "members", u.members(), []string{email + " editor invited false"})
}

func TestANewPasswordEndsTheOtherSessions(t *testing.T) {
	u, ctx := begin(t), t.Context()
	ada := u.person("viewer")
	const next = "a longer password"
	refused(t, failure(shared.Submit(ctx, ada.Cookie, "password", rig.Form{"current_password": "wrong", "password": next})), 422, "current_password", "")
	changed := u.submit(ada.Cookie, "password", rig.Form{"current_password": rig.Password, "password": next})
	u.hasEnded(ada.Cookie)
	u.whoIs(changed)

	refused(t, failure(u.ResetPassword(ctx, ada.ID)), 403, "", "admin")
	reset, err := shared.Admin().ResetPassword(ctx, ada.ID)
	check(t, err)
	u.hasEnded(changed)
	refused(t, failure(shared.Submit(ctx, "", "sign-in", rig.Form{"email": ada.Email, "password": next})), 401, "password", "wrong")
	form := rig.Form{"token": rig.TokenIn(reset.ResetURL), "password": rig.Password}
	equal(t, "person", u.whoIs(u.submit("", "reset", form)).Person.ID, ada.ID)
	u.hasEnded(ada.Cookie) // Though the password is the same as then.
	refused(t, failure(shared.Submit(ctx, "", "reset", form)), 410, "", "has been used")
}

func TestErasingAPersonLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const trace = "zqxperson"
	system, ctx := ownSystem(t), t.Context()
	u, other := newUser(t, system), newUser(t, system)
	ada, err := system.NewPerson(ctx, u.name, trace+"@example.org", "editor")
	check(t, err)
	colleague := u.person("viewer")
	link, err := ada.Shorten(ctx, api.NewLink{LongURL: "example.org/hers"})
	check(t, err)
	u.submit(ada.Cookie, "join", rig.Form{"token": other.invite(trace+"@work.example", "viewer")})
	cookie := u.submit(ada.Cookie, "password", rig.Form{"current_password": rig.Password, "password": "a longer password"})
	other.invite(ada.Email, "viewer")
	withdrawn, err := u.Invite(ctx, u.name, ada.Email, "viewer")
	check(t, err)
	check(t, u.RemoveMember(ctx, u.name, withdrawn.ID))
	unanswered, err := u.Invite(ctx, u.name, trace+"@unanswered.example", "viewer")
	check(t, err)
	holders := func() []string {
		found, err := system.FilesHolding(trace)
		check(t, err)
		return found
	}
	if len(holders()) == 0 {
		t.Fatal("no file holds the address before the erasure")
	}

	refused(t, failure(system.Admin().ErasePerson(ctx, "nobody")), 404, "", "no such person")
	check(t, failure(system.Admin().ErasePerson(ctx, ada.ID)))
	check(t, failure(system.Admin().ErasePerson(ctx, unanswered.ID)))
	u.hasEnded(cookie)
	awaitErasures(t, system)
	equal(t, "files with the address", holders(), nil)

	check(t, system.Restart())
	u.reconnect()
	u.hasEnded(cookie)
	equal(t, "members", u.members(), []string{colleague.Email + " viewer active false"})
	u.whoIs(colleague.Cookie)
	u.leadsTo("/"+link.Code, link.LongURL)
	u.person("viewer")
}

func TestASignOutDoesNotCountAsAChangeToKeys(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system, ctx := ownSystem(t, "--key-rate", "0.001"), t.Context()
	u := newUser(t, system)
	ada := u.person("viewer")
	check(t, failure(u.CreateKey(ctx, api.NewKey{Name: "the only one for now", Scope: "read"})))
	response, err := rig.Send(ctx, system.APIURL, rig.Request{Method: http.MethodDelete, Target: "/session", Header: ada.Cookie.Header()})
	check(t, err)
	equal(t, "status", response.Status, http.StatusNoContent)
	u.hasEnded(ada.Cookie)
}
