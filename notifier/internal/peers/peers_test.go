package peers

import (
	"fmt"
	"testing"

	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

// shareAll is nil if each of 300 jobs is with exactly one notifier, and each notifier has some.
func shareAll(all ...*Peers) error {
	counts := map[*Peers]int{}
	for job := range 300 {
		holders := 0
		for _, p := range all {
			if p.Has(fmt.Sprint(job)) {
				holders++
				counts[p]++
			}
		}
		if holders != 1 {
			return fmt.Errorf("job %d has %d notifiers", job, holders)
		}
	}
	if len(counts) != len(all) {
		return fmt.Errorf("%d of %d notifiers have jobs", len(counts), len(all))
	}
	return nil
}

func TestJobsFollowTheNotifiersThatRun(t *testing.T) {
	region := testmesh.New(t)
	a, b, c := New(region.Mesh), New(region.Mesh), New(region.Mesh)
	testkit.Run(t, a.Run)
	testkit.Run(t, b.Run)
	stop := testkit.Run(t, c.Run)
	testkit.Eventually(t, func() error { return shareAll(a, b, c) })
	stop()
	testkit.Eventually(t, func() error { return shareAll(a, b) })

	a.hear("one that crashes at once")
	if shareAll(a, b) == nil {
		t.Fatal("a newcomer got no job")
	}
	testkit.Eventually(t, func() error { return shareAll(a, b) })
}
