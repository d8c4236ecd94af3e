package hot

import (
	"math"
	"time"

	"waypost/internal/domain/link"
)

const (
	// Rates are moving averages that decay exponentially, by half in halfLife.
	halfLife      = time.Second
	maxCandidates = 4096
	// evictionSample is how many candidates a newcomer is compared with when there is no room.
	evictionSample = 8
)

// detector finds the links with the highest click rates at this edge, in bounded memory.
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

// add counts clicks, and reports whether they have just made the link hot.
func (d *detector) add(key link.Key, clicks uint64, now time.Time) bool {
	gain := float64(clicks) * math.Ln2 / halfLife.Seconds()
	c := d.candidates[key]
	if c == nil {
		if len(d.candidates) == maxCandidates {
			d.evictBelow(gain, now)
		}
		if len(d.candidates) == maxCandidates {
			return false
		}
		c = &candidate{at: now}
		d.candidates[key] = c
	}
	c.rate = c.rateAt(now) + gain
	c.at = now
	promoted := !c.hot && c.rate >= d.threshold
	c.hot = c.hot || promoted
	return promoted
}

// evictBelow drops the coldest of a few random candidates, if its rate is below the given one.
func (d *detector) evictBelow(rate float64, now time.Time) {
	var coldest link.Key
	found, seen := false, 0
	for key, c := range d.candidates { // In random order.
		if c.rateAt(now) < rate {
			coldest, rate, found = key, c.rateAt(now), true
		}
		seen++
		if seen == evictionSample {
			break
		}
	}
	if found {
		delete(d.candidates, coldest)
	}
}

// hot returns the rates of the hot links and forgets the cold ones. A link stays hot down to half the
// threshold, so that it does not flap.
func (d *detector) hot(now time.Time) map[link.Key]float64 {
	rates := map[link.Key]float64{}
	for key, c := range d.candidates {
		rate := c.rateAt(now)
		c.hot = c.hot && rate >= d.threshold/2
		if c.hot {
			rates[key] = rate
		} else if rate < d.threshold/64 {
			delete(d.candidates, key)
		}
	}
	return rates
}
