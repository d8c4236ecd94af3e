//go:build servers

package regions

import (
	"fmt"
	"testing"
	"time"

	"waypost/internal/eventlog"
	"waypost/internal/mesh"
	"waypost/internal/rig"
	"waypost/internal/testkit"
)

const longCut = time.Minute

func TestARegionOnANATSClusterOutlivesItsLeader(t *testing.T) {
	t.Parallel()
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
