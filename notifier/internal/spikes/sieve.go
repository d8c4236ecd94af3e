package spikes

import (
	"hash/maphash"
	"math"

	"waypost/internal/domain/link"
)

const sieveSize = 1 << 20

// sieve is a count-min sketch. It tells the few links with several clicks from the millions with
// one or two, in a fixed megabyte. It can count too many, never too few, and stops at 255.
type sieve struct {
	seed   maphash.Seed
	counts *[sieveSize]uint8
}

func newSieve() *sieve { return &sieve{seed: maphash.MakeSeed(), counts: new([sieveSize]uint8)} }

// add gives a link's clicks since the last reset, these included.
func (s *sieve) add(key link.Key, clicks uint64) uint8 {
	hash := maphash.Comparable(s.seed, key)
	first, second := uint32(hash)%sieveSize, uint32(hash>>32)%sieveSize
	count := uint8(min(uint64(min(s.counts[first], s.counts[second]))+clicks, math.MaxUint8))
	s.counts[first] = max(s.counts[first], count)
	s.counts[second] = max(s.counts[second], count)
	return count
}

func (s *sieve) reset() { clear(s.counts[:]) }
