package clicks

import (
	"cmp"
	"hash/maphash"
	"slices"

	"waypost/internal/domain/dimension"
)

// Fold sums the rows that share every dimension, in an order that depends only
// on its input. It reuses the slice.
func Fold(details []Detail) []Detail {
	// places is a hash table with open addressing, since a map would allocate each of these large keys.
	// It holds an index into folded plus one, or 0 for a free slot.
	places := make([]uint32, 2*len(details))
	seed := maphash.MakeSeed()
	folded := details[:0]
	for i := range details {
		detail := &details[i]
		slot := maphash.Comparable(seed, detail.Values) % uint64(len(places))
		for places[slot] != 0 && folded[places[slot]-1].Values != detail.Values {
			slot = (slot + 1) % uint64(len(places))
		}
		if at := places[slot]; at != 0 {
			folded[at-1].Weight = folded[at-1].Weight.Plus(detail.Weight)
			continue
		}
		folded = append(folded, *detail)
		places[slot] = uint32(len(folded))
	}
	return folded
}

// Bound first gives up the dimensions whose values visitors choose, and then all others but the region.
var givenUpInTurn = [][]dimension.ID{
	dimension.Where(func(id dimension.ID) bool { return dimension.Table[id].FreeText }),
	dimension.Where(func(id dimension.ID) bool { return id != dimension.Region }),
}

// Bound folds detail into at most 2×keep rows and one for each region, losing
// no weight: the lightest rows have their values replaced by Other. It reuses the slice.
func Bound(details []Detail, keep int) []Detail {
	details = Fold(details)
	for round, givenUp := range givenUpInTurn {
		// Each round spares the heaviest rows, besides those that the round before spared.
		spared := keep * (round + 1)
		if len(details) <= spared {
			break
		}
		heaviestToFront(details[spared-keep:], keep)
		for i := spared; i < len(details); i++ {
			for _, id := range givenUp {
				details[i].Values[id] = Other
			}
		}
		details = Fold(details)
	}
	return details
}

// heaviestToFront puts count rows first, as a stable sort would. It leaves the rest unsorted, since rows are slow to move.
func heaviestToFront(details []Detail, count int) {
	if count == 0 {
		return
	}
	sums := make([]float64, len(details))
	for i := range details {
		sums[i] = details[i].Weight.Sum
	}
	slices.Sort(sums)
	heaviest := sums[len(sums)-count:]
	least, ties := heaviest[0], 0
	for ties < count && heaviest[ties] == least {
		ties++
	}
	front := 0
	for i := range details {
		sum := details[i].Weight.Sum
		if sum < least || sum == least && ties == 0 {
			continue
		}
		if sum == least {
			ties--
		}
		details[front], details[i] = details[i], details[front]
		front++
	}
	slices.SortStableFunc(details[:count], func(a, b Detail) int { return cmp.Compare(b.Weight.Sum, a.Weight.Sum) })
}
