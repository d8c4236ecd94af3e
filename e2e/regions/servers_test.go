//go:build servers

package regions

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

const longCut = time.Minute

// Cassandra changes one schema at a time, so starting many worlds at once would time out.
const worldsTakeTurns = true

func init() { ownWorlds["a NATS cluster loses its leader"] = outlivesItsNATSLeader }

// labStores puts a lab on the servers. When the test ends, each region must have had its own stores.
func labStores(t *testing.T, regions ...string) (flags []string) {
	stores, err := rig.NewStores()
	check(t, err)
	t.Cleanup(func() {
		for _, region := range regions {
			own, ctx := stores, context.Background()
			own.Name += "_" + region
			if err := errors.Join(own.CQL(ctx, "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = '"+own.Name+"'", new(string)),
				own.SQL(ctx, "SELECT name FROM system.databases WHERE name = '"+own.Name+"'", new(string)), own.Drop()); err != nil {
				t.Errorf("the stores of %s: %v", region, err)
			}
		}
	})
	pattern := stores
	pattern.Name += "_{region}"
	return pattern.Args()
}

func outlivesItsNATSLeader(t *testing.T) {
	w := emptyWorld(t)
	var err error
	w.eu, err = w.NewRegion("eu", 3)
	check(t, err)
	w.us, w.ap = w.newRegion(t, "us"), w.newRegion(t, "ap")
	check(t, w.Form())
	check(t, w.eu.StartNATS())
	check(t, rig.InEach(w.Regions, (*rig.Region).Start))

	ana := newOwner(t, w.Regions...)
	traffic := ana.startTraffic()
	awaitAliases(t, traffic, w.Regions)
	leader, err := w.eu.NATS.LeaderOf(mesh.Account(0), string(eventlog.Links))
	check(t, err)
	leader.Process.Kill()
	testkit.Eventually(t, func() error { return failure(w.eu.NATS.LeaderOf(mesh.Account(0), string(eventlog.Links))) })
	awaitAliases(t, traffic, w.Regions)
	check(t, traffic.Stop())
	settle(t, traffic, w.Regions)
}

// awaitAliases waits until the first region has accepted further aliases from every region.
func awaitAliases(t *testing.T, traffic *rig.Traffic, regions []*rig.Region) {
	t.Helper()
	const wanted = 3
	before := len(traffic.Writes())
	for _, r := range regions {
		testkit.Eventually(t, func() error {
			accepted := 0
			for _, write := range traffic.Writes()[before:] {
				if write.Region == r && write.Alias != "" && !write.Unanswered {
					accepted++
				}
			}
			if accepted < wanted {
				return fmt.Errorf("only %d aliases from %s were accepted", accepted, r.Name)
			}
			return nil
		})
	}
}
