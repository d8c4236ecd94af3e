//go:build slow || servers

package regions

import (
	"net/http"
	"testing"
	"time"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func anUndoReachesEveryRegion(t *testing.T, w *world) {
	o, ctx := newOwner(t, w.Regions...), t.Context()
	leaked, err := o.in(w.eu).CreateKey(ctx, api.NewKey{Name: "leaked", Scope: "links"})
	check(t, err)
	request, codes := api.Undo{Actor: leaked.ID, Since: time.Now()}, map[*rig.Region]string{}
	for _, r := range w.Regions {
		codes[r] = o.replicated(r, "")
		check(t, failure(r.Client(leaked.Token).Edit(ctx, codes[r], api.Edit{LongURL: new(somewhere + "bad")})))
	}

	// Each page comes from another region.
	var regions []string
	cursor := new(string)
	for _, r := range w.Regions {
		page, err := o.in(r).Audit(ctx, client.Param("actor", leaked.ID), client.Param("limit", "1"), client.Param("cursor", *cursor))
		check(t, err)
		regions = append(regions, page.Events[0].Region)
		cursor = page.NextCursor
	}
	check(t, differs("the regions of the events", regions, []string{"ap", "us", "eu"}))
	o.everywhere(func(r *rig.Region) error { return o.leads(r, codes[w.ap], somewhere+"bad") })

	w.Network.Cut(w.ap.Name, lab.Silent)
	created, err := w.ap.Client(leaked.Token).Shorten(ctx, api.NewLink{LongURL: somewhere})
	check(t, err)
	check(t, o.in(w.eu).RevokeKey(ctx, leaked.ID))
	result, err := o.in(w.eu).Undo(ctx, request)
	check(t, err)
	check(t, differs("outcomes in the cut", result.Counts, map[string]int{"restored": 2, "unreachable": 1}))
	check(t, differs("the link out of reach", result.Links[0].Code.Code, codes[w.ap]))
	check(t, differs("missing regions", result.MissingRegions, []string{"ap"}))
	testkit.Eventually(t, func() error {
		page, err := o.in(w.us).Audit(ctx)
		check(t, err)
		return differs("regions missing from the trail", page.MissingRegions, []string{"ap"})
	})

	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	testkit.Eventually(t, func() error {
		result, err := o.in(w.us).Undo(ctx, request)
		check(t, err)
		return differs("outcomes once all is undone", result.Counts, map[string]int{"unchanged": 4})
	})
	for _, code := range codes {
		o.everywhere(func(r *rig.Region) error { return o.leads(r, code, somewhere) })
	}
	o.everywhere(func(r *rig.Region) error { return o.gets(r, created.Code, http.StatusGone) })
}
