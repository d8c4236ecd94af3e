//go:build slow && !servers

package regions

import (
	"net/http"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// The link's home is ap, its extra code's is eu, and us hands it over.
func aHandoverCrossesRegions(t *testing.T, w *world) {
	const trace = "zqxhanded"
	ctx, giver, taker := t.Context(), newOwner(t, w.Regions...), newOwner(t, w.Regions...)
	link, err := giver.in(w.ap).Shorten(ctx, api.NewLink{LongURL: somewhere + trace})
	check(t, err)
	extra, err := giver.in(w.us).AddCode(ctx, link.Code, api.NewCode{Alias: unique("extra")})
	check(t, err)
	giver.everywhere(func(r *rig.Region) error { return failure(giver.in(r).Get(ctx, extra.Code)) })
	for _, r := range w.Regions {
		check(t, failure(r.Visit(ctx, rig.Request{Target: "/" + extra.Code + "?utm_source=" + trace})))
	}
	giver.clicks[link.Code], taker.clicks[link.Code] = 3, 3
	giver.awaitAgreement()

	handOver := func() error {
		return failure(w.us.Admin().HandOver(ctx, link.Code, api.Handover{Owner: taker.key.Owner}))
	}
	w.Network.Cut(w.ap.Name, lab.Reset)
	check(t, outOfReach(handOver(), w.ap))
	check(t, failure(giver.in(w.eu).Get(ctx, extra.Code)))
	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	testkit.Eventually(t, handOver)
	giver.everywhere(func(r *rig.Region) error {
		return differs("the former owner's read", client.Status(failure(giver.in(r).History(ctx, extra.Code))), http.StatusNotFound)
	})

	erase := func(o *owner) {
		erasure, err := w.eu.Admin().EraseOwner(ctx, o.key.Owner)
		check(t, err)
		for _, r := range w.Regions {
			testkit.Eventually(t, func() error {
				return differs("the erased owner's key", client.Status(failure(o.in(r).Me(ctx))), http.StatusUnauthorized)
			})
			testkit.EventuallyWithin(t, 5*testkit.Patience, func() error { return r.ErasuresDone(ctx, erasure.ID) })
		}
	}
	erase(giver)
	taker.awaitAgreement()
	taker.everywhere(func(r *rig.Region) error {
		stats, err := taker.in(r).Stats(ctx, "", client.Param("utm_source", trace))
		if err != nil {
			return err
		}
		return differs("the new owner's clicks from before", stats.Clicks, 3)
	})
	taker.everywhere(func(r *rig.Region) error { return taker.leads(r, extra.Code, somewhere+trace) })

	erase(taker)
	for _, r := range w.Regions {
		found, err := r.FilesHolding(trace)
		check(t, err)
		check(t, differs("files with erased text in "+r.Name, found, nil))
	}
	verify(t, w.Regions...)
}
