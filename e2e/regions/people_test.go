//go:build slow || servers

package regions

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// manager adds a person in a region, and waits until every region lets them in.
func (o *owner) manager(r *rig.Region, name string) *rig.Person {
	o.t.Helper()
	person, err := r.NewPerson(o.t.Context(), o.key.Owner, unique(name)+"@example.org", "manager")
	check(o.t, err)
	o.everywhere(func(r *rig.Region) error { return failure(r.As(person.Cookie).Me(o.t.Context())) })
	return person
}

func (o *owner) keyMadeBy(person *client.Client) string {
	o.t.Helper()
	key, err := person.CreateKey(o.t.Context(), api.NewKey{Name: "theirs", Scope: "write"})
	check(o.t, err)
	return key.Token
}

func (o *owner) refuses(r *rig.Region, cookie rig.Cookie, key string) error {
	return errors.Join(
		differs("status of the session", client.Status(failure(r.As(cookie).Me(o.t.Context()))), http.StatusUnauthorized),
		differs("status of the key", client.Status(failure(r.Client(key).Me(o.t.Context()))), http.StatusUnauthorized),
	)
}

// It logs how long that takes, which benchmarks.md reports.
func removalReachesEveryRegion(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	o := newOwner(t, w.Regions...)
	ada := o.manager(w.eu, "ada")
	key := o.keyMadeBy(ada.Client)
	o.everywhere(func(r *rig.Region) error { return failure(r.Client(key).Me(t.Context())) })

	began := time.Now()
	check(t, o.in(w.us).RemoveMember(t.Context(), o.key.Owner, ada.MemberID))
	check(t, o.refuses(w.us, ada.Cookie, key))
	o.everywhere(func(r *rig.Region) error { return o.refuses(r, ada.Cookie, key) })
	t.Logf("refused in every region after %v, with a delay of %v", time.Since(began), delay)
}

func removalInACutHolds(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	o, ctx := newOwner(t, w.Regions...), t.Context()
	ada, ben := o.manager(w.eu, "ada"), o.manager(w.eu, "ben")
	w.Network.Cut(w.ap.Name, lab.Reset)
	check(t, o.in(w.us).RemoveMember(ctx, o.key.Owner, ada.MemberID))
	check(t, o.in(w.ap).RemoveMember(ctx, o.key.Owner, ben.MemberID))

	// Each goes on where the news has yet to arrive.
	adasKey, bensKey := o.keyMadeBy(w.ap.As(ada.Cookie)), o.keyMadeBy(w.eu.As(ben.Cookie))
	invited, err := w.ap.As(ada.Cookie).Invite(ctx, o.key.Owner, "back@example.org", "manager")
	check(t, err)
	check(t, errors.Join(o.refuses(w.us, ada.Cookie, adasKey), o.refuses(w.ap, ben.Cookie, bensKey)))

	w.Network.Heal()
	healed := time.Now()
	o.everywhere(func(r *rig.Region) error {
		if err := errors.Join(o.refuses(r, ada.Cookie, adasKey), o.refuses(r, ben.Cookie, bensKey)); err != nil {
			return err
		}
		list, err := o.in(r).Members(ctx, o.key.Owner)
		if err != nil || len(list.Members) != 1 {
			return errors.Join(err, errors.New("the invitation is not the only member yet"))
		}
		return nil
	})
	t.Logf("refused in every region %v after the heal", time.Since(healed))
	_, err = w.eu.Submit(ctx, "", "join", rig.Form{"token": rig.TokenIn(invited.InviteURL), "password": rig.Password})
	check(t, differs("status of her invitation", client.Status(err), http.StatusGone))
	o.everywhere(func(r *rig.Region) error {
		return errors.Join(o.refuses(r, ada.Cookie, adasKey), o.refuses(r, ben.Cookie, bensKey))
	})
}

// An invitation's maker has its link too, and can use it in a region that has not heard of its use.
func aCrossedInvitationOpensNoAccount(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	first, second, ctx := newOwner(t, w.Regions...), newOwner(t, w.Regions...), t.Context()
	email := unique("ada") + "@example.org"
	invite := func(o *owner) string {
		invited, err := o.in(w.eu).Invite(ctx, o.key.Owner, email, "manager")
		check(t, err)
		return rig.TokenIn(invited.InviteURL)
	}
	members := func(r *rig.Region, want int) error {
		list, err := first.in(r).Members(ctx, first.key.Owner)
		if err != nil {
			return err
		}
		return differs("members in "+r.Name, len(list.Members), want)
	}
	token := invite(first)
	first.everywhere(func(r *rig.Region) error { return members(r, 1) })

	w.Network.Cut(w.ap.Name, lab.Reset)
	ada, err := w.eu.Submit(ctx, "", "join", rig.Form{"token": token, "password": rig.Password})
	check(t, err)
	ada, err = w.eu.Submit(ctx, ada, "join", rig.Form{"token": invite(second)})
	check(t, err)
	const makersPassword = "the maker's password"
	check(t, failure(w.ap.Submit(ctx, "", "join", rig.Form{"token": token, "password": makersPassword})))
	w.Network.Heal()

	first.everywhere(func(r *rig.Region) error { return members(r, 0) })
	first.everywhere(func(r *rig.Region) error { return failure(r.As(ada).Me(ctx)) })
	_, err = w.eu.Submit(ctx, "", "sign-in", rig.Form{"email": email, "password": makersPassword})
	// With one id for both accounts, this is a success or a wrong password.
	check(t, differs("status of the maker's sign-in", client.Status(err), http.StatusForbidden))
}

func aPersonIsErasedEverywhere(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	const trace = "zqxperson"
	o, ctx := newOwner(t, w.Regions...), t.Context()
	ada := o.manager(w.eu, trace)
	w.Network.Cut(w.ap.Name, lab.Reset)
	erasure, err := w.us.Admin().ErasePerson(ctx, ada.ID)
	check(t, err)
	meanwhile, err := w.ap.Submit(ctx, ada.Cookie, "password", rig.Form{"current_password": rig.Password, "password": "another password"})
	check(t, err)
	w.Network.Heal()
	for _, r := range w.Regions {
		testkit.Eventually(t, func() error { return r.ErasuresDone(ctx, erasure.ID) })
		found, err := r.FilesHolding(trace)
		check(t, err)
		check(t, differs("files with the address in "+r.Name, found, nil))
		check(t, differs("status in "+r.Name, client.Status(failure(r.As(meanwhile).Me(ctx))), http.StatusUnauthorized))
	}
}
