//go:build servers

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

func TestAnalyticsKilledBetweenInsertAndProgressDoublesNothing(t *testing.T) {
	t.Parallel()
	stores := ownStores(t)
	relay, relayed := startRelay(t, strings.TrimPrefix(stores.ClickHouse, "clickhouse://")), stores
	relayed.ClickHouse = "clickhouse://" + relay.address
	cluster := ownCluster(t, rig.NATSOptions{}, relayed)
	members, err := cluster.Start([]string{"edge,writer,projector,console", "analytics"})
	check(t, err)
	ana, analytics := newUser(t, members[0]), members[1]
	link := ana.several(1)[0]
	var clicks uint64
	click := func(times int) {
		for range times {
			check(t, redirects(t, ana.system, link))
			clicks++
		}
	}

	for round := range 20 {
		relay.state.Store(armed)
		click(1 + round%3)
		recovers(t, func() error {
			var ahead uint64
			check(t, stores.SQL(t.Context(), fmt.Sprintf(`SELECT count() FROM %[1]s.pending
				WHERE step > (SELECT max(step) FROM %[1]s.marks WHERE kind = 'counted')`, stores.Name), &ahead))
			if relay.state.Load() != holding || ahead == 0 {
				return errors.New("ClickHouse holds no clicks beyond its progress")
			}
			return nil
		})
		check(t, analytics.Kill())
		// The next process finds a longer log, which must not change the group that it repeats.
		click(2)
		relay.state.Store(passing)
		check(t, analytics.Start())
		ana.reachesTotal(link.Code, clicks)
	}

	page, err := ana.List(t.Context())
	check(t, err)
	if len(page.Links) != 1 || page.Links[0].Clicks > clicks {
		t.Errorf("the list is %+v, after %d clicks", page.Links, clicks)
	}
	// A breakdown is scaled to the total, which would hide doubled detail.
	var kept uint64
	check(t, stores.SQL(t.Context(), "SELECT sum(kept) FROM "+stores.Name+".details FINAL", &kept))
	equal(t, "clicks in the stored detail", kept, clicks)
}
