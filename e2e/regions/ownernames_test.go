//go:build slow || servers

package regions

import (
	"net/http"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func anOwnersNameIsGivenOnce(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	ctx := t.Context()
	// An owner made through any region can have a key at once, and the key works everywhere.
	early := newOwner(t, w.ap, w.us, w.eu)

	name := unique("contested")
	w.Network.Cut(w.ap.Name, lab.Silent)
	check(t, failure(w.us.Admin().CreateOwner(ctx, name)))
	check(t, outOfReach(failure(w.ap.Admin().CreateOwner(ctx, name)), w.eu))
	_, err := w.ap.Admin().CreateKey(ctx, api.NewKey{Owner: name, Name: "implied", Scope: "write"})
	check(t, differs("a key for an owner who is not known here", client.Status(err), http.StatusUnprocessableEntity))
	check(t, failure(w.ap.Admin().CreateKey(ctx, api.NewKey{Owner: early.key.Owner, Name: "in the cut", Scope: "write"})))

	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	check(t, rig.InEach(w.Regions, func(r *rig.Region) error {
		return differs("the name after the cut", client.Status(failure(r.Admin().CreateOwner(ctx, name))), http.StatusConflict)
	}))
}
