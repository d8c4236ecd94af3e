//go:build slow || servers

package regions

import (
	"errors"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// The link is homed in one region, its visits go to a second, and a third is sent them again.
func pastVisitsCountOnceEverywhere(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	o := newOwner(t, w.Regions...)
	code := o.replicated(w.eu, unique("pulled"))
	send := func(r *rig.Region, span api.VisitSpan) error {
		answer, err := o.in(r).ImportVisits(t.Context(), []api.VisitSpan{span})
		if err == nil && answer.Results[0].Problem != nil {
			return answer.Results[0].Problem
		}
		return err
	}
	counts := func(clicks uint64) func(*rig.Region) error {
		return func(r *rig.Region) error {
			stats, err := o.in(r).Stats(t.Context(), code, client.Param("window", "all"))
			if err != nil {
				return err
			}
			return differs("clicks", stats.Clicks, clicks)
		}
	}
	at := time.Now().Truncate(time.Hour).AddDate(0, -1, 0)
	first := api.VisitSpan{Code: code, Source: "old.example", Until: at.Add(time.Second), Visits: []api.PastVisit{{At: at}, {At: at}}}
	check(t, send(w.us, first))
	o.everywhere(counts(2))
	second := api.VisitSpan{Code: code, Source: first.Source, From: first.Until, Until: at.Add(time.Hour), Visits: []api.PastVisit{{At: first.Until}}}
	check(t, errors.Join(send(w.ap, first), send(w.us, second)))
	o.everywhere(counts(3))
}
