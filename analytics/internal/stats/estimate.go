package stats

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"waypost/analytics/internal/clicks"
)

const (
	z95 = 1.96
	// chanceDeviations is how far short of the total a sample can fall by
	// chance. Beyond it, detail was lost or has expired.
	chanceDeviations = 4
)

// Sample is all the detail of a range, with the exact number of its clicks. It turns sampled detail
// into whole numbers of clicks with 95% intervals, which always add up to the exact total.
type Sample struct {
	Clicks uint64
	Detail clicks.Weight
}

// Sampled reports whether any detail stands for clicks that were not kept.
func (s Sample) Sampled() bool { return s.Detail.Variance > 0 }

// Unexplained is the number of clicks about which the detail says nothing.
func (s Sample) Unexplained() float64 {
	shortfall := float64(s.Clicks) - s.Detail.Sum
	if shortfall <= chanceDeviations*math.Sqrt(s.Detail.Variance) {
		return 0
	}
	return shortfall
}

// Of estimates the clicks behind a part of the detail. The difference between the sample and the
// exact total is shared out by variance, so clicks that were not sampled are never adjusted.
func (s Sample) Of(part clicks.Weight) float64 {
	estimate := part.Sum
	if s.Sampled() && s.Unexplained() == 0 {
		estimate += (float64(s.Clicks) - s.Detail.Sum) * part.Variance / s.Detail.Variance
	}
	return min(max(estimate, float64(part.Kept)), float64(s.Clicks))
}

// Row is one value's estimated clicks.
type Row struct {
	Value             string
	Clicks, Low, High uint64
}

// Breakdown shares total out among values, largest first. The unexplained clicks count as clicks.Unknown.
func (s Sample) Breakdown(values map[string]clicks.Weight, total uint64, unexplained float64) []Row {
	rows := make([]Row, 0, len(values)+1)
	for value := range values {
		rows = append(rows, Row{Value: value})
	}
	if _, listed := values[clicks.Unknown]; !listed {
		rows = append(rows, Row{Value: clicks.Unknown})
	}
	slices.SortFunc(rows, func(a, b Row) int { return strings.Compare(a.Value, b.Value) })
	estimates := make([]float64, len(rows))
	for i, row := range rows {
		estimates[i] = s.Of(values[row.Value])
		if row.Value == clicks.Unknown {
			estimates[i] += unexplained
		}
	}
	for i, count := range Apportion(total, estimates) {
		rows[i].Clicks = count
		rows[i].Low, rows[i].High = s.interval(count, values[rows[i].Value])
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Clicks == 0 })
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.Clicks, a.Clicks) })
	return rows
}

// interval gives a count's 95% interval. The total is exact, so for a value that has most of the
// sample it subtracts the narrower interval of all other values from the total.
func (s Sample) interval(count uint64, part clicks.Weight) (low, high uint64) {
	if !s.Sampled() || count == 0 {
		return count, count
	}
	total := float64(s.Clicks)
	lower, upper := s.gammaInterval(float64(count), part)
	if s.Unexplained() == 0 && part.Variance > s.Detail.Variance/2 {
		rest := clicks.Weight{Kept: s.Detail.Kept - part.Kept, Sum: s.Detail.Sum - part.Sum, Variance: max(s.Detail.Variance-part.Variance, 0)}
		restLower, restUpper := s.gammaInterval(total-float64(count), rest)
		lower = max(total-restUpper, float64(part.Kept))
		upper = total - restLower
	}
	upper = max(min(math.Ceil(upper), total), 0)
	return min(uint64(lower), count), max(uint64(upper), count)
}

// gammaInterval is Fay and Feuer's interval for a weighted count. With many kept clicks it equals the
// normal interval. Below about 30, where that is too narrow, it is wider.
func (s Sample) gammaInterval(mean float64, part clicks.Weight) (lower, upper float64) {
	missed, variance := typicalWeight(s.Detail), part.Variance
	if part.Variance > 0 {
		missed = typicalWeight(part)
	}
	if s.Unexplained() == 0 {
		variance *= max(1-part.Variance/s.Detail.Variance, 0)
	}
	// Their allowance for one more click is too cautious once there are many.
	missed /= 1 + variance/(30*missed*missed)
	lower = float64(part.Kept)
	if mean > 0 {
		lower = max(gammaQuantile(mean, variance, -z95), lower)
	}
	return lower, gammaQuantile(max(mean, 0)+missed, variance+missed*missed, z95)
}

// typicalWeight is Σw(w−1) / Σ(w−1): the mean weight of the clicks that were sampled.
func typicalWeight(w clicks.Weight) float64 {
	if dropped := w.Sum - float64(w.Kept); dropped > 0 {
		return w.Variance / dropped
	}
	return 1
}

// gammaQuantile uses the Wilson–Hilferty approximation.
func gammaQuantile(mean, variance, z float64) float64 {
	spread := variance / (9 * mean * mean)
	root := max(1-spread+z*math.Sqrt(spread), 0)
	return mean * root * root * root
}

// Apportion splits total in proportion to weights, by largest remainder. If
// no weight is positive, every part is zero.
func Apportion(total uint64, weights []float64) []uint64 {
	parts := make([]uint64, len(weights))
	sum := 0.0
	var order []int
	for i, weight := range weights {
		if weight > 0 {
			sum += weight
			order = append(order, i)
		}
	}
	if len(order) == 0 {
		return parts
	}
	left := total
	remainders := make([]float64, len(weights))
	for _, i := range order {
		exact := weights[i] / sum * float64(total)
		parts[i] = min(uint64(exact), left)
		remainders[i] = exact - float64(parts[i])
		left -= parts[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for i := range left {
		parts[order[i%uint64(len(order))]]++
	}
	return parts
}
