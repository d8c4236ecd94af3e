package spikes

import (
	"slices"
	"time"
)

// All rates are people's clicks a minute.
const (
	// window is the time over which a link's present rate is taken.
	windowSeconds = 10
	window        = windowSeconds * time.Second
	// factor is how many times its usual rate a link must reach.
	factor = 5

	// recentSpan is the past whose median is a link's present level.
	recentSpan = 3 * time.Hour
	// rhythmDays of the past are searched for a rhythm. Analytics keeps minutes for a day longer.
	rhythmDays = 7
	// rhythmSlack is how far a daily peak may move: an hour for a change of the clocks, and a little more.
	rhythmSlack = 75 * time.Minute
	// burstWeight turns the clicks of a burst into a rate, as if they had come within 24 seconds.
	burstWeight = 2.5
	// noiseShare times the median is how far the busiest of many ordinary minutes can lie above it.
	noiseShare = 1.5

	// An episode ends after calmMinutes in a row below calmFactor times the usual rate.
	calmMinutes = 15
	calmFactor  = 2
	// renewAfter keeps an episode within recentSpan while it comes in waves, which never raise the median.
	renewAfter = 2 * time.Hour
)

// rateOf is the rate of the clicks in one window.
func rateOf(clicks float64) float64 { return clicks * float64(time.Minute/window) }

// clicksOf is the inverse of rateOf.
func clicksOf(rate float64) float64 { return rate / float64(time.Minute/window) }

// thresholdOf is the rate from which a link has a spike. The least rate comes on top of the link's
// ordinary highs, or a small group on top of those would do.
func thresholdOf(usual, least float64) float64 { return max(factor*usual, calmFactor*usual+least) }

// series is a link's people, minute by minute.
type series struct {
	start  time.Time
	clicks []float64
}

// median is moved neither by the spike that has just begun, nor by an earlier one.
func (s series) median() float64 {
	if len(s.clicks) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(s.clicks))[len(s.clicks)/2]
}

// height is the rate that the series makes usual: its median, or a peak that stands out from the noise.
// Clicks that stand out for only a minute or two may have come within seconds, as after a push
// notification, so they count for more than their minute shows.
func (s series) height() float64 {
	level := s.median()
	noise := noiseShare * level
	height := level
	for i, clicks := range s.clicks {
		height = max(height, clicks-noise)
		if i >= 2 && i+1 < len(s.clicks) {
			around := max(s.clicks[i-2], s.clicks[i+1])
			burst := s.clicks[i-1] + clicks - 2*around
			height = max(height, burstWeight*(burst-noise))
		}
	}
	return height
}

// rhythmOf is the rate to expect from the heights at this time of day, yesterday's first. A peak on any
// other day than yesterday and a week ago needs a second one, so that one spike does not hide a week's others.
func rhythmOf(heights [rhythmDays]float64) float64 {
	yesterday, weekAgo := heights[0], heights[rhythmDays-1]
	slices.Sort(heights[:])
	return max(yesterday, weekAgo, heights[rhythmDays-2])
}

// goesOn reports whether the episode that was seen at a time has lasted to the end of the series.
// One from before the series is over, or it would have been renewed.
func (s series) goesOn(seen time.Time, usual, least float64) bool {
	if seen.Before(s.start) {
		return false
	}
	// A minute that has a spike's least clicks is never calm, however briefly they came.
	calm := max(calmFactor*usual, clicksOf(least))
	calmFor := 0
	for _, clicks := range s.clicks[min(int(seen.Sub(s.start)/time.Minute), len(s.clicks)):] {
		calmFor++
		if clicks >= calm {
			calmFor = 0
		}
		if calmFor == calmMinutes {
			return false
		}
	}
	return true
}
