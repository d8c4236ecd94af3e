package clicks

import "time"

// Tiers are the widths of the buckets that a store keeps, each a multiple of
// the one before and aligned to the Unix epoch. Every zone's days begin on a
// Quarter. They are stored, so none can be changed.
var Tiers = [...]Minute{1, Quarter, Hour, 6 * Hour, Day, 16 * Day}

// minuteRetention lets a window of 7 days begin at an exact minute.
const minuteRetention = 8 * Day

// Horizon is the oldest data that queries may ask for.
type Horizon struct {
	Minutes, Detail Minute
	// Before FineVisitors, which is a midnight in UTC, buckets narrower than a day need no sketch.
	FineVisitors Minute
}

// LeastCoarsenAfter is the age that a bucket must have to lose its sketch.
const LeastCoarsenAfter = 30 * 24 * time.Hour

// HorizonAt applies the retention periods.
func HorizonAt(now time.Time, detailRetention time.Duration) Horizon {
	return Horizon{
		Minutes: (MinuteOf(now) - minuteRetention).Floor(Quarter),
		Detail:  MinuteOf(now.Add(-detailRetention)).Floor(Quarter),
	}
}

// Span is a run of whole buckets of one tier. To is exclusive.
type Span struct{ Width, From, To Minute }

// Within reports whether a minute lies in spans, which ascend without gaps.
func Within(spans []Span, m Minute) bool {
	return len(spans) > 0 && spans[0].From <= m && m < spans[len(spans)-1].To
}

// Cover tiles the time from the first bound to the last with the fewest
// buckets that cross no bound.
func Cover(bounds ...Minute) []Span {
	var spans []Span
	for i := 1; i < len(bounds); i++ {
		for at := bounds[i-1]; at < bounds[i]; {
			width := widestBucket(at, bounds[i])
			if last := len(spans) - 1; last >= 0 && spans[last].Width == width {
				spans[last].To += width
			} else {
				spans = append(spans, Span{width, at, at + width})
			}
			at += width
		}
	}
	return spans
}

func widestBucket(from, limit Minute) Minute {
	widest := Tiers[0]
	for _, width := range Tiers {
		if from%width == 0 && from+width <= limit {
			widest = width
		}
	}
	return widest
}
