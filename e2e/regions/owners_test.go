//go:build slow || servers

package regions

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func aLimitHoldsEverywhere(t *testing.T, w *world) {
	o := newOwner(t, w.Regions...)
	limited := func() string {
		link, err := o.in(w.us).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Options: api.Options{MaxClicks: new(uint64(10))}})
		check(t, err)
		o.everywhere(func(r *rig.Region) error { return failure(o.in(r).Get(t.Context(), link.Code)) })
		return link.Code
	}
	race := func(code string) map[int]int {
		var mu sync.Mutex
		var racing sync.WaitGroup
		statuses := map[int]int{}
		for i := range 100 {
			racing.Go(func() {
				if response, err := w.Regions[i%3].Visit(t.Context(), rig.Request{Target: "/" + code}); err == nil {
					mu.Lock()
					defer mu.Unlock()
					statuses[response.Status]++
				}
			})
		}
		racing.Wait()
		return statuses
	}
	check(t, differs("100 visitors", race(limited()), map[int]int{http.StatusFound: 10, http.StatusGone: 90}))

	code := limited()
	w.Network.Cut(w.ap.Name, lab.Silent)
	check(t, differs("100 visitors, a third of them cut off", race(code),
		map[int]int{http.StatusFound: 10, http.StatusGone: 57, http.StatusServiceUnavailable: 33}))
}

func aDomainHasAHomeOfItsOwn(t *testing.T, w *world) {
	o, host := newOwner(t, w.Regions...), unique("brand")+".example"
	check(t, failure(w.ap.Admin().AddDomain(t.Context(), api.NewDomain{Host: host})))
	link, err := o.in(w.us).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Domain: host, Alias: "menu"})
	check(t, err)
	check(t, differs("home", link.HomeRegion, w.ap.Name))
	response, err := w.eu.Visit(t.Context(), rig.Request{Target: "/menu", Header: rig.Header{"Host": host}})
	check(t, err)
	check(t, differs("a visit right after", response.Location(), somewhere))

	w.Network.Cut(w.ap.Name, lab.Reset)
	check(t, failure(o.in(w.ap).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Domain: host, CodeStyle: "short"})))
	check(t, outOfReach(failure(o.in(w.eu).Shorten(t.Context(), api.NewLink{LongURL: somewhere, Domain: host, Reuse: true})), w.ap))
}

func erasureWaitsForEveryRegion(t *testing.T, w *world) {
	const trace = "zqxtrace"
	o, bystander := newOwner(t, w.Regions...), newOwner(t, w.Regions...)
	kept := bystander.replicated(w.us, "")
	for _, r := range w.Regions {
		link, err := o.in(r).Shorten(t.Context(), api.NewLink{LongURL: somewhere + trace})
		check(t, err)
		check(t, failure(r.Visit(t.Context(), rig.Request{Target: "/" + link.Code + "?utm_source=" + trace})))
		check(t, bystander.leads(r, kept, somewhere))
	}
	bystander.awaitAgreement()
	w.Network.Cut(w.ap.Name, lab.Reset)
	erasure, err := w.us.Admin().EraseOwner(t.Context(), o.key.Owner)
	check(t, err)
	check(t, differs("confirmed by the region that is cut off", erasure.Regions[w.ap.Name], api.ErasureRegion{}))
	check(t, failure(o.in(w.ap).Shorten(t.Context(), api.NewLink{LongURL: somewhere + trace + "/meanwhile"})))
	w.Network.Heal()
	for _, r := range w.Regions {
		// On servers, all regions recompute their owners' roll-ups in one ClickHouse.
		testkit.EventuallyWithin(t, 5*testkit.Patience, func() error { return r.ErasuresDone(t.Context(), erasure.ID) })
		found, err := r.FilesHolding(trace)
		check(t, err)
		check(t, differs(fmt.Sprint("files with erased text in ", r.Name), found, nil))
	}
	check(t, bystander.leads(w.eu, kept, somewhere))
	bystander.awaitAgreement()
	verify(t, w.Regions...)
}

func oneSessionSeesEveryRegion(t *testing.T, w *world) {
	signedIn, err := rig.Send(t.Context(), w.eu.APIURL, rig.Request{
		Method: http.MethodPost, Target: "/session", Header: rig.Header{"Authorization": "Bearer " + w.eu.AdminKey},
	})
	check(t, err)
	cookie, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
	awaitAnswers := func(want map[string]bool) {
		testkit.Eventually(t, func() error {
			response, err := rig.Send(t.Context(), w.us.APIURL, rig.Request{Target: "/v1/status", Header: rig.Header{"Cookie": cookie}})
			check(t, err)
			var status api.Status
			check(t, json.Unmarshal([]byte(response.Body), &status))
			answering := map[string]bool{}
			for _, process := range status.Processes {
				answering[process.Region] = !process.Silent && process.Edge.RequestsPerSecond != nil
			}
			return differs(response.Body, answering, want)
		})
	}
	awaitAnswers(map[string]bool{"eu": true, "us": true, "ap": true})
	w.Network.Cut(w.ap.Name, lab.Reset)
	awaitAnswers(map[string]bool{"eu": true, "us": true, "ap": false})
}
