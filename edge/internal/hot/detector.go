package hot

import (
	"math"
	"time"

	"waypost/internal/domain/link"
)

const (
	// A rate forgets half of its past in halfLife.
	halfLife      = time.Second
	maxCandidates = 4096
	// evictionSample is how many candidates a newcomer is compared with when there is no room.
	evictionSample = 8
)

// detector finds the heavy hitters among an edge's exact tallies, in bounded memory.
type detector struct {
	threshold  float64
	candidates map[link.Key]*candidate
}

type candidate struct {
	rate float64
	at   time.Time
	hot  bool
}

func (c *candidate) rateAt(now time.Time) float64 {
	return c.rate * math.Exp2(-float64(now.Sub(c.at))/float64(halfLife))
}

// add reports whether the clicks have made the link hot.
func (d *detector) add(key link.Key, clicks uint64, now time.Time) bool {
	gain := float64(clicks) * math.Ln2 / halfLife.Seconds()
	c := d.candidates[key]
	if c == nil {
		if len(d.candidates) == maxCandidates && !d.evictBelow(gain, now) {
			return false
		}
		c = &candidate{at: now}
		d.candidates[key] = c
	}
	c.rate, c.at = c.rateAt(now)+gain, now
	promoted := !c.hot && c.rate >= d.threshold
	c.hot = c.hot || promoted
	return promoted
}

func (d *detector) evictBelow(rate float64, now time.Time) bool {
	var coldest link.Key
	found, seen := false, 0
	for key, c := range d.candidates { // In random order.
		if c.rateAt(now) < rate {
			coldest, rate, found = key, c.rateAt(now), true
		}
		if seen++; seen == evictionSample {
			break
		}
	}
	if found {
		delete(d.candidates, coldest)
	}
	return found
}

// hot gives the rates of the hot links. One stays hot down to half the threshold, so it cannot flap.
func (d *detector) hot(now time.Time) map[link.Key]float64 {
	rates := map[link.Key]float64{}
	for key, c := range d.candidates {
		rate := c.rateAt(now)
		if c.hot = c.hot && rate >= d.threshold/2; c.hot {
			rates[key] = rate
		} else if rate < d.threshold/64 {
			delete(d.candidates, key)
		}
	}
	return rates
}
