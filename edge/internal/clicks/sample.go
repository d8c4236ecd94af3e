package clicks

import "math/rand/v2"

const (
	// floorClicks of each owner's clicks in a second keep their whole detail in any mode, so that
	// a quiet owner's stats do not suffer from another's viral link. The count is for each shard.
	floorClicks    = 100
	maxFloorOwners = 4096
	// Once a queue is fuller than crowdedDepth, clicks count against their owner's floor in any mode.
	// Past reservedDepth, it takes only the clicks that are within the floor.
	crowdedDepth, reservedDepth = 0.5, 0.9
)

// floor counts owners' clicks in the current second.
type floor struct {
	second int64
	clicks map[string]int
}

// admit counts a click, unless its owner has used up this second's floor.
func (f *floor) admit(owner string, second int64) bool {
	if second > f.second {
		f.second = second
		clear(f.clicks)
	}
	count, known := f.clicks[owner]
	if count >= floorClicks || !known && len(f.clicks) == maxFloorOwners {
		return false
	}
	f.clicks[owner] = count + 1
	return true
}

// sample gives the weight 1/rate with the probability rate, and otherwise 0. A sum of weights so
// estimates a count without bias, however the rate moves.
func sample(rate float64, random *rand.Rand) float64 {
	if rate < 1 && random.Float64() >= rate {
		return 0
	}
	return 1 / rate
}
