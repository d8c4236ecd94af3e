package clicks

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// Fold sums the rows that share every dimension, in an order that depends only
// on its input. It reuses the slice.
func Fold(details []Detail) []Detail {
	// Open addressing, since a map would allocate each of these large keys.
	seed, places, folded := maphash.MakeSeed(), make([]uint32, 2*len(details)), details[:0]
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

// blurs are the dimensions that Bound gives up, in turn. Visitors choose the
// values of the first set freely.
var blurs = [][]Dimension{
	{Referrer, UTMSource, UTMMedium, UTMCampaign},
	{Country, Device, Browser, OS, Trigger, Variant},
}

// Bound folds detail into at most 2×keep rows and one for each region, losing
// no weight: the lightest rows have their values replaced by Other. It reuses the slice.
func Bound(details []Detail, keep int) []Detail {
	details = Fold(details)
	for round, dimensions := range blurs {
		whole := keep * (round + 1)
		if len(details) <= whole {
			break
		}
		slices.SortStableFunc(details[whole-keep:], func(a, b Detail) int { return cmp.Compare(b.Weight.Sum, a.Weight.Sum) })
		for i := whole; i < len(details); i++ {
			for _, dimension := range dimensions {
				details[i].Values[dimension] = Other
			}
		}
		details = Fold(details)
	}
	return details
}
