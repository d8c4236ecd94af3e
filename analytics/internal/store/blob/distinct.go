package blob

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
)

var (
	distinctPool = sync.Pool{New: func() any { return new(distinct) }}
	distinctSeed = maphash.MakeSeed()
)

// distinct finds the values that some detail has in one dimension.
type distinct struct {
	values []string
	places []int // Of each row's value.
	// slots is a hash table with open addressing, since a reused map is slow to clear once it has been large.
	// It holds a place plus one, or 0 for a free slot.
	slots []int32
}

// find replaces what the last call has found.
func (d *distinct) find(details []clicks.Detail, id dimension.ID) {
	d.values = d.values[:0]
	d.places = zeroed(d.places, len(details))
	d.slots = zeroed(d.slots, 2<<bits.Len(uint(len(details))))
	place := 0
	for row := range details {
		if value := details[row].Values[id]; row == 0 || value != d.values[place] {
			place = d.placeOf(value)
		}
		d.places[row] = place
	}
}

// placeOf adds the value if it is new.
func (d *distinct) placeOf(value string) int {
	mask := uint64(len(d.slots) - 1)
	slot := maphash.String(distinctSeed, value) & mask
	for d.slots[slot] != 0 && d.values[d.slots[slot]-1] != value {
		slot = (slot + 1) & mask
	}
	if d.slots[slot] == 0 {
		d.values = append(d.values, value)
		d.slots[slot] = int32(len(d.values))
	}
	return int(d.slots[slot] - 1)
}

func zeroed[T any](reused []T, length int) []T {
	reused = slices.Grow(reused[:0], length)[:length]
	clear(reused)
	return reused
}
