//go:build slow && !servers

package regions

import (
	"testing"
	"time"
)

const (
	longCut         = 4 * time.Second
	worldsTakeTurns = false
)

// On servers its erasures would add minutes to CI. e2e's TestErasureFollowsAHandover covers them there, in one region.
func init() {
	ownWorlds["a handover crosses regions"] = func(t *testing.T) {
		w := threeRegions(t)
		awaitLinked(t, w.Regions...)
		aHandoverCrossesRegions(t, w)
	}
}

func labStores(*testing.T, ...string) (flags []string) { return nil }
