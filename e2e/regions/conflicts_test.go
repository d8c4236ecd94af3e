//go:build slow || servers

package regions

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

func takingAwayHolds(t *testing.T, w *world) {
	ana, ben, ctx := newOwner(t, w.Regions...), newOwner(t, w.Regions...), t.Context()
	code := ana.replicated(w.eu, "")
	check(t, rig.InEach(w.Regions, func(r *rig.Region) error { return ana.leads(r, code, somewhere) }))
	revoked := func(r *rig.Region) error {
		return differs("status with a revoked key", client.Status(failure(ben.in(r).Me(ctx))), http.StatusUnauthorized)
	}

	w.Network.Cut("ap", lab.Reset)
	check(t, failure(w.ap.Admin().Block(ctx, code, "spam")))
	check(t, w.ap.Admin().RevokeKey(ctx, ben.key.ID))
	check(t, errors.Join(ana.gets(w.ap, code, http.StatusGone), revoked(w.ap)))
	check(t, ana.move(w.eu, code, elsewhere))
	check(t, errors.Join(ana.leads(w.eu, code, elsewhere), failure(ben.in(w.eu).Me(ctx))))

	w.Network.Heal()
	ana.everywhere(func(r *rig.Region) error {
		link, err := ana.in(r).Get(ctx, code)
		if err != nil {
			return err
		}
		return errors.Join(differs("the link", []any{link.LongURL, link.Blocked}, []any{elsewhere, true}), revoked(r))
	})
	ana.everywhere(func(r *rig.Region) error { return ana.gets(r, code, http.StatusGone) })
}

func oneWinner(t *testing.T, w *world) {
	ana := newOwner(t, w.Regions...)
	// race claims an alias from every region at once, each in a letter case of its own.
	race := func(alias string) (winners []string, statuses map[string]int) {
		var mu sync.Mutex
		spellings, statuses := map[string]string{"eu": alias, "us": strings.ToUpper(alias), "ap": "R" + alias[1:]}, map[string]int{}
		_ = rig.InEach(w.Regions, func(r *rig.Region) error {
			_, err := ana.in(r).Shorten(t.Context(), api.NewLink{LongURL: somewhere + r.Name, Alias: spellings[r.Name]})
			mu.Lock()
			defer mu.Unlock()
			statuses[r.Name] = client.Status(err)
			if err == nil {
				winners = append(winners, r.Name)
			}
			return nil
		})
		return winners, statuses
	}
	won := map[string]string{}
	contest := func(cutOff string) string {
		alias := unique("raced")
		winners, statuses := race(alias)
		if len(winners) != 1 {
			t.Fatalf("%s has the winners %v: %v", alias, winners, statuses)
		}
		won[alias] = winners[0]
		want := map[string]int{"eu": http.StatusConflict, "us": http.StatusConflict, "ap": http.StatusConflict, winners[0]: 0}
		if cutOff != "" {
			want[cutOff] = http.StatusServiceUnavailable
		}
		check(t, differs("statuses", statuses, want))
		return alias
	}
	contest("")
	w.Network.Cut("ap", lab.Silent)
	during := contest("ap")
	w.Network.Heal()
	awaitLinked(t, w.Regions...)
	_, statuses := race(during)
	check(t, differs("statuses after the cut", statuses, map[string]int{"eu": 409, "us": 409, "ap": 409}))
	contest("")
	for alias, winner := range won {
		ana.everywhere(func(r *rig.Region) error { return ana.leads(r, alias, somewhere+winner) })
	}
	ana.everywhere(func(r *rig.Region) error {
		links, err := r.Links(t.Context(), ana.key.Owner)
		return errors.Join(err, differs("links", len(links), len(won)))
	})
}

// A write can lose its answer, or be held up until after its deadline.
func retryTells(t *testing.T, w *world) {
	rig.StoresDoNotMatter(t)
	ana, ctx := newOwner(t, w.Regions...), t.Context()
	for _, happens := range []bool{true, false} {
		code, key := ana.replicated(w.eu, ""), unique("key")
		var header http.Header
		edit := func() (*api.Link, error) {
			return ana.in(w.ap).Edit(ctx, code, api.Edit{LongURL: new(elsewhere)}, client.IdempotencyKey(key), client.ResponseHeader(&header))
		}
		if happens {
			w.Network.Deafen("ap")
		} else {
			w.Network.Cut("ap", lab.Silent)
		}
		check(t, outOfReach(failure(edit()), w.eu))
		w.Network.Heal()
		awaitLinked(t, w.Regions...)
		atHome, err := ana.in(w.eu).Get(ctx, code)
		check(t, err)
		check(t, differs("the first attempt happened", atHome.LongURL == elsewhere, happens))

		testkit.Eventually(t, func() error { return failure(edit()) })
		check(t, differs("replayed", header.Get(api.ReplayedHeader) == "true", happens))
		history, err := ana.in(w.eu).History(ctx, code)
		check(t, err)
		check(t, differs(fmt.Sprint("events where happens is ", happens), len(history.Events), 2))
	}
}
