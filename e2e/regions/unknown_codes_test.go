//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// No region alone has enough visitors to show the code on a shared domain.
func unknownCodesAddUp(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	o, code := newOwner(t, w.Regions...), unique("misprint")
	for i, r := range slices.Repeat(w.Regions, 2) {
		visit := rig.Request{Target: "/" + code, Header: rig.Header{"X-Forwarded-For": fmt.Sprint("203.0.113.", 200+i)}}
		check(t, failure(r.Visit(t.Context(), visit)))
	}
	lists := func(r *rig.Region, visits int64, missing ...string) error {
		list, err := r.Admin().UnknownCodes(t.Context())
		if err != nil {
			return err
		}
		found := slices.Contains(list.Codes, api.UnknownCode{Domain: "s.example", Code: code, Visits: visits})
		return errors.Join(differs(fmt.Sprint("is in ", list.Codes), found, true), differs("missing regions", list.MissingRegions, missing))
	}
	o.everywhere(func(r *rig.Region) error { return lists(r, 6) })
	list, err := o.in(w.us).UnknownCodes(t.Context())
	check(t, err)
	check(t, differs("what an owner sees", list.Codes, []api.UnknownCode{{Domain: "s.example", Code: code, Visits: 6}}))

	w.Network.Cut(w.ap.Name, lab.Silent)
	o.everywhere(func(r *rig.Region) error {
		if r == w.ap {
			return lists(r, 2, w.eu.Name, w.us.Name)
		}
		return lists(r, 4, w.ap.Name)
	})
	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	o.everywhere(func(r *rig.Region) error { return lists(r, 6) })
}
