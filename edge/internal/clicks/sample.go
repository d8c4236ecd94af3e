package clicks

import "math/rand/v2"

const (
	calmDepth   = 0.5
	minKeepRate = 0.1
)

// keepRate is the share of detail to keep: all until the queue is half full, then less and less.
func keepRate(depth float64) float64 {
	if depth <= calmDepth {
		return 1
	}
	return max(minKeepRate, (1-depth)/(1-calmDepth))
}

// sample gives the weight 1/rate with the probability rate, and otherwise 0. A sum of weights so
// estimates a count without bias, however the rate moves.
func sample(rate float64, random *rand.Rand) float64 {
	if rate < 1 && random.Float64() >= rate {
		return 0
	}
	return 1 / rate
}
