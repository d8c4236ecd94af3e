package clicks

import (
	"cmp"
	"slices"
)

// Fold sums the rows that share every dimension, in an order that depends only
// on its input. It reuses the slice.
func Fold(details []Detail) []Detail {
	places := make(map[Values]int, len(details))
	folded := details[:0]
	for _, detail := range details {
		if at, seen := places[detail.Values]; seen {
			folded[at].Weight = folded[at].Weight.Plus(detail.Weight)
			continue
		}
		places[detail.Values] = len(folded)
		folded = append(folded, detail)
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
