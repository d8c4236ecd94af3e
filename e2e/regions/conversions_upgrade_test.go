//go:build slow && !servers

package regions

import (
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func init() { ownWorlds["an upgrade finds reports"] = anUpgradedRegionFindsEarlierConversions }

func anUpgradedRegionFindsEarlierConversions(t *testing.T) {
	released, err := program.Released()
	check(t, err)
	w := emptyWorld(t)
	w.eu, w.us = w.newRegion(t, "eu"), w.newRegion(t, "us")
	w.us.Use(released)
	check(t, w.Form())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))
	o := newOwner(t, w.Regions...)
	link, err := o.in(w.eu).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Options: api.Options{TrackConversions: new(true)}})
	check(t, err)
	token, err := w.eu.ClickForToken(t.Context(), link.Code, nil)
	check(t, err)
	check(t, failure(o.in(w.eu).ReportConversion(t.Context(), api.NewConversion{Click: token, Event: "signup", ID: "1"})))

	reported := time.Now()
	testkit.Eventually(t, func() error {
		stats, err := o.in(w.us).Stats(t.Context(), link.Code)
		if err != nil {
			return err
		}
		return differs("whether the release has read past the conversion", stats.AsOf["eu"].After(reported), true)
	})
	check(t, o.leads(w.us, link.Code, somewhere))
	check(t, differs("whether the release took it for damage", strings.Contains(w.us.Logs(), "dropped click data"), false))

	w.us.Use(program)
	check(t, w.us.Restart())
	o.everywhere(func(r *rig.Region) error {
		stats, err := o.in(r).Stats(t.Context(), link.Code)
		if err != nil {
			return err
		}
		return differs("conversions", stats.Conversions, []api.ConversionSum{{Event: "signup", Count: 1, Rate: new(0.5), Amounts: map[string]int64{}}})
	})
}
