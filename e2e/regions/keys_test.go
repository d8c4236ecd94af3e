//go:build slow || servers

package regions

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

func descendantsEndAcrossACut(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	ana, ctx := newOwner(t, w.Regions...), t.Context()
	madeBy := func(r *rig.Region, maker *api.CreatedKey) *api.CreatedKey {
		key, err := r.Client(maker.Token).CreateKey(ctx, api.NewKey{Name: unique("key"), Scope: "write"})
		check(t, err)
		return key
	}
	ended := func(r *rig.Region, key *api.CreatedKey) error {
		return differs("status of "+key.Name, client.Status(failure(r.Client(key.Token).Me(ctx))), http.StatusUnauthorized)
	}
	leaked := madeBy(w.eu, ana.key)
	before := madeBy(w.eu, leaked)
	ana.everywhere(func(r *rig.Region) error { return failure(r.Client(before.Token).Me(ctx)) })

	w.Network.Cut("ap", lab.Reset)
	preview, err := ana.in(w.ap).PreviewRevocation(ctx, leaked.ID)
	check(t, err)
	check(t, differs("descendants", preview.TotalDescendants, 1))
	check(t, ana.in(w.ap).RevokeKey(ctx, leaked.ID, client.Param("descendants", "true")))
	check(t, errors.Join(ended(w.ap, leaked), ended(w.ap, before)))
	during := madeBy(w.eu, leaked)
	latest := madeBy(w.eu, during)
	check(t, w.eu.Client(latest.Token).RevokeKey(ctx, during.ID))

	w.Network.Heal()
	ana.everywhere(func(r *rig.Region) error {
		// The preview shows that the region has the key, so that a 401 is no mere ignorance of it.
		return errors.Join(failure(ana.in(r).PreviewRevocation(ctx, latest.ID)), ended(r, leaked), ended(r, before), ended(r, latest))
	})
}

func usesAndDefaultsSpread(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	ana, ctx := newOwner(t, w.Regions...), t.Context()
	key, err := ana.in(w.ap).CreateKey(ctx, api.NewKey{Name: "used in ap", Scope: "write"})
	check(t, err)
	host := unique("brand") + ".example"
	check(t, failure(w.ap.Admin().AddDomain(ctx, api.NewDomain{Host: host})))
	check(t, failure(w.ap.Client(key.Token).EditOwner(ctx, key.Owner, api.OwnerSettings{DefaultDomain: &host})))
	ana.everywhere(func(r *rig.Region) error {
		list, err := ana.in(r).Keys(ctx)
		if err != nil {
			return err
		}
		me, err := ana.in(r).Me(ctx)
		if err != nil {
			return err
		}
		used := slices.ContainsFunc(list.Keys, func(listed api.Key) bool { return listed.ID == key.ID && listed.LastUsedAt != nil })
		return errors.Join(differs("the use is known", used, true), differs("the default domain", me.DefaultDomain, host))
	})
}
