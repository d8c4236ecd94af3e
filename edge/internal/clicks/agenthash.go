package clicks

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/minio/highwayhash"
)

// agentHasher gives a user agent's keyed hash, which is the same in every region and version. That hash is
// slow, so recent ones are remembered under a quick one. It is safe for concurrent use.
type agentHasher struct {
	key  [32]byte
	seed maphash.Seed
	// check is the two hashes XORed, so that a slot which is half written matches no agent.
	recent [4096]struct{ hash, check atomic.Uint64 }
}

func newAgentHasher(key [32]byte) *agentHasher {
	return &agentHasher{key: key, seed: maphash.MakeSeed()}
}

func (h *agentHasher) hash(userAgent []byte) uint64 {
	quick := maphash.Bytes(h.seed, userAgent)
	slot := &h.recent[quick%uint64(len(h.recent))]
	hash := slot.hash.Load()
	if slot.check.Load() == hash^quick {
		return hash
	}
	hash = highwayhash.Sum64(userAgent, h.key[:])
	slot.hash.Store(hash)
	slot.check.Store(hash ^ quick)
	return hash
}
