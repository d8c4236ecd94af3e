package unknown

import "sync/atomic"

const (
	filterBits = 32 << 20
	probes     = 6
	// filterCapacity is where about 1 in 500 new hashes passes for a known one.
	filterCapacity = 2_500_000
)

// filter is a Bloom filter of hashes. Any goroutine can read it while one adds to it.
type filter struct {
	words [filterBits / 64]atomic.Uint64
	added int
}

func (f *filter) has(hash uint64) bool {
	for i := range uint64(probes) {
		if word, bit := f.place(hash, i); word.Load()&bit == 0 {
			return false
		}
	}
	return true
}

// add forgets everything once the filter is full, since it would otherwise come to know every hash.
func (f *filter) add(hash uint64) {
	if f.added == filterCapacity {
		f.added = 0
		for i := range f.words {
			f.words[i].Store(0)
		}
	}
	f.added++
	for i := range uint64(probes) {
		word, bit := f.place(hash, i)
		word.Or(bit)
	}
}

func (f *filter) place(hash, probe uint64) (word *atomic.Uint64, bit uint64) {
	stride := hash>>32 | 1
	index := (hash + probe*stride) % filterBits
	return &f.words[index/64], 1 << (index % 64)
}
