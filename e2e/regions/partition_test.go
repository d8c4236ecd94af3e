//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"waypost/bench/lab"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func cutByReset(t *testing.T, w *world) { outlastsACut(t, w, w.ap, lab.Reset) }

// This one cuts off the home of aliases.
func cutSilently(t *testing.T, w *world) { outlastsACut(t, w, w.eu, lab.Silent) }

func outlastsACut(t *testing.T, w *world, cutOff *rig.Region, fault lab.Fault) {
	p := &partition{world: w, owner: newOwner(t, w.Regions...), homed: map[*rig.Region]string{}}
	for _, r := range w.Regions {
		p.homed[r] = p.replicated(r, "")
	}
	traffic := newOwner(t, w.Regions...).startTraffic()
	w.Network.Cut(cutOff.Name, fault)
	p.began = time.Now()
	p.checkTable()
	check(t, cutOff.Restart())
	p.checkTable()
	time.Sleep(time.Until(p.began.Add(longCut)))
	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	check(t, traffic.Stop())

	for _, r := range w.Regions {
		for _, unanswered := range []bool{true, false} {
			if !slices.ContainsFunc(traffic.Writes(), func(write *rig.Write) bool { return write.Region == r && write.Unanswered == unanswered }) &&
				(r == cutOff || !unanswered) {
				t.Errorf("too little traffic: %s has no write where unanswered is %t", r.Name, unanswered)
			}
		}
	}
	for _, code := range p.madeInCut {
		p.everywhere(func(r *rig.Region) error { return p.leads(r, code, somewhere) })
	}
	p.awaitAgreement()
	settle(t, traffic, w.Regions)
}

// partition checks the documented table on both sides of a cut that lies between eu and ap.
type partition struct {
	*world
	*owner
	began     time.Time
	homed     map[*rig.Region]string
	madeInCut []string
}

func (p *partition) checkTable() {
	t := p.t
	t.Helper()
	alias := p.create(p.eu, unique("in-cut"))
	minted := map[*rig.Region]string{p.eu: p.create(p.eu, ""), p.ap: p.create(p.ap, "")}
	p.madeInCut = append(p.madeInCut, alias, minted[p.eu], minted[p.ap])
	// Side by side, since each refusal can take nearly two seconds.
	var checking sync.WaitGroup
	row := func(here *rig.Region, name string, holds func() error) {
		checking.Go(func() {
			if err := holds(); err != nil {
				t.Errorf("%s, in %s: %v", name, here.Name, err)
			}
		})
	}
	for here, there := range map[*rig.Region]*rig.Region{p.eu: p.ap, p.ap: p.eu} {
		row(here, "redirects, lists and readiness", func() error { return p.reads(here, there) })
		row(here, "edit a link homed here", func() error { return p.move(here, p.homed[here], somewhere) })
		row(here, "block and revoke", func() error { return p.takesAway(here) })
		row(here, "edit a link homed elsewhere", func() error { return outOfReach(p.move(here, p.homed[there], elsewhere), there) })
		row(here, "visit a code minted elsewhere since", func() error { return p.gets(here, minted[there], http.StatusServiceUnavailable) })
		row(here, "visit an unknown code", func() error { return p.gets(here, unique("unknown"), http.StatusNotFound) })
	}
	row(p.ap, "visit an alias claimed since", func() error { return p.gets(p.ap, alias, http.StatusNotFound) })
	row(p.ap, "edit an alias claimed since", func() error { return outOfReach(p.move(p.ap, alias, elsewhere), p.eu) })
	row(p.ap, "claim an alias", func() error {
		return outOfReach(failure(p.in(p.ap).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Alias: unique("refused")})), p.eu)
	})
	checking.Wait()
	for here, there := range map[*rig.Region]*rig.Region{p.eu: p.ap, p.ap: p.eu} {
		testkit.Eventually(t, func() error { return p.statsSayHowFar(here, there) })
	}
}

func (p *partition) reads(here, there *rig.Region) error {
	links, err := here.Links(p.t.Context(), p.key.Owner)
	if _, listed := links[p.homed[there]]; err != nil || !listed {
		return fmt.Errorf("the list lacks %s's link: %w", there.Name, err)
	}
	ready, err := rig.Send(p.t.Context(), here.OpsURL, rig.Request{Target: "/readyz"})
	if err != nil {
		return err
	}
	return errors.Join(differs("/readyz", ready.Status, http.StatusOK), p.leads(here, p.homed[there], somewhere))
}

func (p *partition) takesAway(here *rig.Region) error {
	ctx, code := p.t.Context(), p.homed[p.us]
	key, err := p.in(here).CreateKey(ctx, api.NewKey{Name: unique("key"), Scope: "read"})
	if err != nil {
		return err
	}
	return errors.Join(p.in(here).RevokeKey(ctx, key.ID), failure(here.Admin().Block(ctx, code, "spam")), p.gets(here, code, http.StatusGone))
}

func (p *partition) statsSayHowFar(here, there *rig.Region) error {
	stats, err := p.in(here).Stats(p.t.Context(), p.homed[there])
	if err != nil {
		return err
	}
	if far := stats.AsOf[there.Name]; stats.Clicks == 0 || !stats.AsOf[here.Name].After(p.began) || far.IsZero() || far.After(p.began) {
		return fmt.Errorf("%s has %d clicks as of %v, in a cut since %s", here.Name, stats.Clicks, stats.AsOf, p.began)
	}
	return nil
}
