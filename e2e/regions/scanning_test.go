//go:build slow || servers

package regions

import (
	"net/http"
	"slices"
	"testing"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func scanningAtHome(t *testing.T) {
	const mistaken, harmful = "https://mistaken.example/", "https://harmful.example/"
	w := emptyWorld(t)
	services := map[*rig.Region]*rig.ScanService{}
	w.eu, w.us = w.newRegion(t, "eu"), w.newRegion(t, "us")
	for _, r := range w.Regions {
		services[r] = rig.NewScanService()
		t.Cleanup(services[r].Close)
		services[r].List(mistaken, "phishing")
		services[r].List(harmful, "malware")
		r.Options.Args = append(r.Options.Args, services[r].HookArgs()...)
	}
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	o := newOwner(t, w.Regions...)

	code := o.replicated(w.us, "")
	check(t, o.move(w.us, code, mistaken))
	o.everywhere(func(r *rig.Region) error { return o.gets(r, code, http.StatusGone) })
	check(t, w.eu.Admin().Unblock(t.Context(), code))
	o.everywhere(func(r *rig.Region) error { return o.leads(r, code, mistaken) })

	// The overruled destination returns beside a harmful one, and would give the block its reason.
	check(t, o.move(w.us, code, somewhere))
	check(t, failure(o.in(w.us).Edit(t.Context(), code, api.Edit{LongURL: new(mistaken), Options: api.Options{FallbackURL: new(harmful)}})))
	testkit.Eventually(t, func() error {
		link, err := o.in(w.eu).Get(t.Context(), code)
		if err != nil {
			return err
		}
		return differs("the reason", link.BlockReason, "malware found at …")
	})
	blocks, err := w.us.Admin().Blocks(t.Context())
	check(t, err)
	check(t, differs("blocks", len(blocks.Blocks), 1))
	check(t, differs("asked outside its home", slices.Contains(services[w.eu].Asked(), mistaken), false))
}
