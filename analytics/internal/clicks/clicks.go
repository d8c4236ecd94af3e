// Package clicks defines click data: exact tallies, weighted detail, visitor sketches and the
// tiers that they roll up in. Every figure is a sum, so rows can be stored apart and added in any order.
package clicks

import "time"

// Minute is a time, or a length of time, in minutes since the Unix epoch.
type Minute int64

// Lengths of time.
const (
	Quarter Minute = 15
	Hour    Minute = 60
	Day     Minute = 24 * Hour
)

// MinuteOf is the minute that t falls in.
func MinuteOf(t time.Time) Minute { return Minute(t.Truncate(time.Minute).Unix() / 60) }

// Time is the minute's start.
func (m Minute) Time() time.Time { return time.Unix(int64(m)*60, 0).UTC() }

// Floor rounds down to a multiple of width.
func (m Minute) Floor(width Minute) Minute { return m - (m%width+width)%width }

// Ceil rounds up to a multiple of width.
func (m Minute) Ceil(width Minute) Minute { return (m + width - 1).Floor(width) }

// Tally is the exact count of the minute or bucket that begins at Start.
type Tally struct {
	Start        Minute
	Clicks, Bots uint64
	Visitors     []byte // a sketch, or empty
}

// Weight sums kept clicks, each of weight w = 1/probability.
type Weight struct {
	Kept     uint64
	Sum      float64 // Σw
	Variance float64 // Σw(w−1)
}

// Plus adds two weights.
func (w Weight) Plus(other Weight) Weight {
	return Weight{w.Kept + other.Kept, w.Sum + other.Sum, w.Variance + other.Variance}
}

// Detail is the kept clicks that share every dimension.
type Detail struct {
	Values Values
	Weight Weight
}
