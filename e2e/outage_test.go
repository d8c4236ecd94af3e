//go:build servers

package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"waypost/deploy/local/servers"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// outage is long enough to outlast the drivers' time-outs and pools.
const outage = time.Minute

// rideOut holds a fault for the outage's length, with traffic at both ends.
func rideOut(loads ...*traffic) {
	over := time.After(outage)
	flow(loads...)
	<-over
	flow(loads...)
}

func TestCassandraStoppedUnderLoad(t *testing.T) {
	t.Parallel()
	cassandra, err := servers.Cassandra(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(cassandra.Kill)
	stores, err := rig.NewStores()
	check(t, err)
	stores.Cassandra = cassandra.URL
	t.Cleanup(func() { check(t, stores.Drop()) })
	system := systemWith(t, rig.Options{Stores: &stores})
	ana := newUser(t, system)
	cached, uncached := ana.several(10), ana.several(30)

	// After a restart, only Cassandra has these links.
	awaitProjector(t, system, len(cached)+len(uncached))
	check(t, system.Restart())
	ana.reconnect()
	for _, link := range cached {
		check(t, redirects(t, system, link))
	}
	var made []*api.Link
	clicks, creates := ana.keepClicking(system, cached...), ana.keepCreating(&made)
	flow(clicks, creates)

	cassandra.Stop()
	misses := keepDoing(t, "visits of uncached links", steady, func(round int) error {
		return answers(t, system, uncached[round%len(uncached)].Code, http.StatusServiceUnavailable)
	})
	strangers := keepDoing(t, "visits of unknown codes", steady, func(int) error {
		return answers(t, system, unique("unknown"), http.StatusServiceUnavailable)
	})
	rideOut(clicks, creates, misses, strangers)
	misses.end()
	strangers.end()

	misses = keepDoing(t, "visits during the recovery", steady, func(round int) error {
		return answers(t, system, uncached[1+round%10].Code, http.StatusServiceUnavailable, http.StatusFound)
	})
	check(t, cassandra.Start(t.Context()))
	recovers(t, func() error { return redirects(t, system, uncached[0]) })
	flow(clicks, creates, misses)
	clicks.end()
	creates.end()
	misses.end()
	for _, link := range uncached {
		check(t, redirects(t, system, link))
	}
	ana.visitGets(unique("unknown"), http.StatusNotFound)

	// What was created meanwhile has reached Cassandra.
	awaitProjector(t, system, len(cached)+len(uncached)+len(made))
	succeeds(t, system.Command("verify"))
	check(t, system.Restart())
	for _, link := range made {
		check(t, redirects(t, system, link))
	}
}

func TestClickHouseStoppedUnderLoad(t *testing.T) {
	t.Parallel()
	clickhouse, err := servers.ClickHouse(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(clickhouse.Kill)
	stores, err := rig.NewStores()
	check(t, err)
	stores.ClickHouse = clickhouse.URL
	t.Cleanup(func() { check(t, stores.Drop()) })
	system := systemWith(t, rig.Options{Stores: &stores})
	ana := newUser(t, system)
	hot := ana.several(1)
	check(t, redirects(t, system, hot[0]))
	ana.reachesTotal(hot[0].Code, 1)
	var made []*api.Link
	clicks, creates := ana.keepClicking(system, hot...), ana.keepCreating(&made)
	flow(clicks, creates)

	clickhouse.Kill()
	refused(t, failure(ana.Stats(t.Context(), hot[0].Code)), http.StatusServiceUnavailable, "", "")
	refused(t, failure(ana.List(t.Context(), client.Param("limit", "1"))), http.StatusServiceUnavailable, "", "")
	rideOut(clicks, creates)
	check(t, clickhouse.Start(t.Context()))
	flow(clicks, creates)
	creates.end()

	ana.reachesTotal(hot[0].Code, 1+clicks.end())
	for link := range slices.Chunk(made, 10) {
		ana.reachesTotal(link[0].Code, 1)
	}
	ana.listsAll(append(made, hot...))
	succeeds(t, system.Command("verify"))
}
