//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func clickedAtOnce(t *testing.T, w *world) {
	const links = 1000
	ana := newOwner(t, w.Regions...)
	creating, ctx := errgroup.WithContext(t.Context())
	creating.SetLimit(12)
	for i := range links {
		creating.Go(func() error {
			// Each pair of regions in turn, and every fifth link an alias.
			from, to := w.Regions[i%3], w.Regions[(i+1+i/3%2)%3]
			request, patient := api.NewLink{LongURL: fmt.Sprint(somewhere, i)}, ana.in(from)
			patient.RetryFor = 20 * time.Second
			if i%5 == 0 {
				request.Alias = unique("at-once")
			}
			link, err := patient.Shorten(ctx, request)
			if err != nil {
				return err
			}
			return ana.leads(to, link.Code, request.LongURL)
		})
	}
	check(t, creating.Wait())
	check(t, differs("links clicked", len(ana.clicks), links))
	ana.awaitAgreement()
}

func editsReachEveryEdge(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	for i, home := range w.Regions {
		code, other := ana.create(home, ""), w.Regions[(i+1)%3]
		// So that each edge has it cached.
		check(t, rig.InEach(w.Regions, func(r *rig.Region) error { return ana.leads(r, code, somewhere) }))
		ana.moves(home, code)
		ana.moves(other, code)
		check(t, ana.in(other).Delete(t.Context(), code))
		ana.everywhere(func(r *rig.Region) error { return ana.gets(r, code, http.StatusGone) })
	}
	alias := unique("missed") + "/twice"
	check(t, rig.InEach(w.Regions, func(r *rig.Region) error { return ana.gets(r, alias, http.StatusNotFound) }))
	ana.create(w.ap, alias)
	ana.everywhere(func(r *rig.Region) error { return ana.leads(r, alias, somewhere) })
}

func linkFeaturesSpread(t *testing.T, w *world) {
	ana, ben, ctx := newOwner(t, w.Regions...), newOwner(t, w.Regions...), t.Context()
	options := api.Options{ForwardPath: new(true), Card: &api.Card{Title: "Manual"}}
	// The generated code's home is us, and not the region that decides the aliases beneath it.
	for _, alias := range []string{"", unique("docs")} {
		link, err := ana.in(w.us).Shorten(ctx, api.NewLink{LongURL: somewhere, Alias: alias, Options: options})
		check(t, err)
		claim := failure(ben.in(w.ap).Shorten(ctx, api.NewLink{LongURL: elsewhere, Alias: link.Code + "/login"}))
		check(t, differs("a claim beneath the link", client.Status(claim), http.StatusConflict))
		check(t, rig.InEach(w.Regions, func(r *rig.Region) error { return ana.leads(r, link.Code+"/login", somewhere+"login") }))
		card, err := w.ap.Visit(ctx, rig.Request{Target: "/" + link.Code, Header: rig.Header{"User-Agent": "Slackbot-LinkExpanding 1.0"}})
		check(t, err)
		contains(t, card.Body, `og:title" content="Manual"`)
	}
	host := unique("apps") + ".example"
	check(t, failure(w.us.Admin().AddDomain(ctx, api.NewDomain{Host: host, DomainSettings: api.DomainSettings{AssetLinks: []byte(`[{}]`)}})))
	ana.everywhere(func(r *rig.Region) error {
		file, err := r.Visit(ctx, rig.Request{Target: "/.well-known/assetlinks.json", Header: rig.Header{"Host": host}})
		if err != nil {
			return err
		}
		return differs("the file for Android", file.Body, `[{}]`)
	})
}

func onePersonIsOneVisitor(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	code := ana.create(w.us, "")
	for i, person := range []string{"203.0.113.7", "203.0.113.8"} {
		for _, r := range w.Regions {
			check(t, failure(r.Visit(t.Context(), rig.Request{Target: "/" + code, Header: rig.Header{"X-Forwarded-For": person}})))
		}
		people := uint64(i + 1)
		ana.everywhere(func(r *rig.Region) error {
			stats, err := ana.in(r).Stats(t.Context(), code)
			if err != nil {
				return err
			}
			return differs("clicks, visitors and regions",
				[]uint64{stats.Clicks, *stats.UniqueVisitors, uint64(len(stats.Breakdowns["region"]))}, []uint64{3 * people, people, 3})
		})
	}
}

// While no byte passes between regions, whatever succeeds has made no round trip.
func noRoundTrips(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	codes := []string{ana.replicated(w.eu, ""), ana.replicated(w.us, ""), ana.replicated(w.ap, ""), ana.replicated(w.ap, unique("here"))}
	w.Network.Cut("eu", lab.Silent)
	w.Network.Cut("us", lab.Silent)
	for _, r := range w.Regions {
		for _, code := range append(codes, ana.create(r, "")) {
			check(t, errors.Join(ana.leads(r, code, somewhere), ana.leads(r, code, somewhere)))
		}
	}
	check(t, outOfReach(ana.move(w.ap, codes[0], elsewhere), w.eu))
}

func freshnessShowsACut(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	code := ana.replicated(w.eu, "")
	asOf := func() map[string]time.Time {
		stats, err := ana.in(w.eu).Stats(t.Context(), code)
		check(t, err)
		return stats.AsOf
	}
	// shows is nil if each source has us as fresher than a time, and ap too unless it is cut off.
	shows := func(since time.Time, linked bool) error {
		clicks := asOf()
		if err := differs("us and ap in as_of and the metrics, and ap reachable", []bool{
			clicks["us"].After(since), freshAsOf(t, w.eu, "us").After(since),
			clicks["ap"].After(since), freshAsOf(t, w.eu, "ap").After(since), gauge(t, w.eu, "waypost_region_reachable", "ap") == 1,
		}, []bool{true, true, linked, linked, linked}); err != nil {
			return err
		}
		status, err := w.eu.Status()
		if err != nil || status["us"].FreshAsOf == nil || status["ap"].FreshAsOf == nil {
			return fmt.Errorf("the status %+v lacks a time: %w", status, err)
		}
		return differs("us and ap in the status", []bool{
			status["us"].Reachable, status["us"].FreshAsOf.After(since), status["ap"].Reachable, status["ap"].FreshAsOf.After(since),
		}, []bool{true, true, linked, linked})
	}
	began := time.Now()
	testkit.Eventually(t, func() error { return shows(began, true) })
	w.Network.Cut("ap", lab.Reset)
	cut := time.Now()
	testkit.Eventually(t, func() error { return shows(cut, false) })
	check(t, differs("as_of keeps how far ap had reached", asOf()["ap"].After(began), true))
	contains(t, succeeds(t, w.eu.Command("region", "status")), "here", "linked", "cut off")
	w.Network.Heal()
	testkit.Eventually(t, func() error { return shows(cut, true) })
}
