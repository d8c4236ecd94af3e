//go:build slow || servers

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

func aShareIsRevokedFromARegionThatIsCutOff(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	o := newOwner(t, w.Regions...)
	code := o.replicated(w.us, "")
	answers := func(share *api.CreatedShare, status int) func(*rig.Region) error {
		return func(r *rig.Region) error {
			response, err := rig.Send(t.Context(), r.APIURL, rig.Request{
				Target: "/v1/shared/stats", Header: rig.Header{"Authorization": "Bearer " + rig.ShareToken(share.URL)},
			})
			check(t, err)
			return differs(response.Body, response.Status, status)
		}
	}
	early, err := o.in(w.eu).ShareLink(t.Context(), code, api.NewShare{})
	check(t, err)
	check(t, rig.InEach(w.Regions, answers(early, http.StatusOK))) // At once, with no retry.

	w.Network.Cut(w.ap.Name, lab.Silent)
	check(t, o.in(w.ap).RevokeShare(t.Context(), early.ID))
	check(t, answers(early, http.StatusUnauthorized)(w.ap))
	check(t, answers(early, http.StatusOK)(w.eu))
	late, err := o.in(w.ap).ShareLink(t.Context(), code, api.NewShare{})
	check(t, err)
	check(t, answers(late, http.StatusOK)(w.ap))
	// A region that cannot know of a share does not say that there is none.
	check(t, answers(late, http.StatusServiceUnavailable)(w.eu))
	check(t, differs("revoking it there", client.Status(o.in(w.eu).RevokeShare(t.Context(), late.ID)), http.StatusServiceUnavailable))

	w.Network.Heal()
	o.everywhere(answers(early, http.StatusUnauthorized))
	o.everywhere(answers(late, http.StatusOK))
	testkit.Eventually(t, func() error { return o.in(w.us).RevokeShare(t.Context(), late.ID) })
	o.everywhere(answers(late, http.StatusUnauthorized))
}
