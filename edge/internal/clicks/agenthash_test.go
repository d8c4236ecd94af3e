package clicks

import (
	"fmt"
	"sync"
	"testing"

	"github.com/minio/highwayhash"
)

func TestARememberedAgentHashIsTheKeyedOne(t *testing.T) {
	key := [32]byte{1, 2, 3}
	hasher := newAgentHasher(key)
	var hashing sync.WaitGroup
	for range 4 {
		hashing.Go(func() {
			for i := range 6 * len(hasher.recent) { // Each agent twice running, and enough to share slots.
				agent := fmt.Append(nil, "agent ", i/2)
				if got, want := hasher.hash(agent), highwayhash.Sum64(agent, key[:]); got != want {
					t.Errorf("%s: got %x, want %x", agent, got, want)
					return
				}
			}
		})
	}
	hashing.Wait()
}
