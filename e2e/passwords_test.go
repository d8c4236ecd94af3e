package e2e

import (
	"testing"

	"waypost/internal/testing/rig"
)

func passwordChange(from, to string) rig.Form {
	return rig.Form{"current_password": from, "password": to}
}

func TestAnEarlierPasswordBringsNoSessionBack(t *testing.T) {
	u := begin(t)
	ada := u.person("viewer")
	const other = "a longer password"
	changed := u.submit(ada.Cookie, "password", passwordChange(rig.Password, other))
	changedBack := u.submit(changed, "password", passwordChange(other, rig.Password))
	u.hasEnded(ada.Cookie)
	u.whoIs(changedBack)
}

func TestTwoAccountsUnderOneAddressCannotShareAPassword(t *testing.T) {
	u, second := begin(t), newUser(t, shared)
	ada := u.person("viewer")
	const other = "a longer password"
	newer := u.submit("", "join", rig.Form{"token": second.invite(ada.Email, "viewer"), "password": other})
	refused(t, failure(shared.Submit(t.Context(), newer, "password", passwordChange(other, rig.Password))), 409, "password", "another account")
	equal(t, "owner", u.whoIs(u.submit("", "sign-in", rig.Form{"email": ada.Email, "password": other})).Owner, second.name)
}
