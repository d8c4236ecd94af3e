package stats

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"waypost/analytics/internal/clicks"
)

// simulate samples clicks over some values. It gives the true count of each.
func simulate(random *rand.Rand, total, values int, rate func() float64) (Sample, map[string]clicks.Weight, map[string]uint64) {
	sample := Sample{Clicks: uint64(total)}
	weights, counts := make([]clicks.Weight, values), make([]uint64, values)
	for range total {
		value := random.IntN(values)
		counts[value]++
		if p := rate(); random.Float64() < p {
			w := clicks.Weight{Kept: 1, Sum: 1 / p, Variance: (1/p - 1) / p}
			weights[value], sample.Detail = weights[value].Plus(w), sample.Detail.Plus(w)
		}
	}
	kept, truth := map[string]clicks.Weight{}, map[string]uint64{}
	for value, weight := range weights {
		truth[fmt.Sprint(value)] = counts[value]
		if weight.Kept > 0 {
			kept[fmt.Sprint(value)] = weight
		}
	}
	return sample, kept, truth
}

func TestBreakdownsAddUpToTheExactTotal(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 1000 {
		rates := []float64{1, 1, 0.8, 0.5, 0.1, 0}[random.IntN(6):]
		rates = rates[:1+random.IntN(len(rates))]
		sample, kept, _ := simulate(random, random.IntN(300), 1+random.IntN(12), func() float64 { return rates[random.IntN(len(rates))] })
		var sum uint64
		for _, row := range sample.Breakdown(kept, sample.Clicks, sample.Unexplained()) {
			sum += row.Clicks
			if row.Low > row.Clicks || row.Clicks > row.High || row.High > sample.Clicks {
				t.Fatalf("%+v: bad interval in %+v", sample, row)
			}
		}
		if sum != sample.Clicks {
			t.Fatalf("%+v: rows add up to %d", sample, sum)
		}
	}
}

func TestUnsampledDetailIsExactAndTheRestUnknown(t *testing.T) {
	sample, kept, truth := simulate(rand.New(rand.NewPCG(1, 1)), 500, 7, func() float64 { return 1 })
	sample.Clicks += 40
	truth[clicks.Unknown] = 40
	rows := sample.Breakdown(kept, sample.Clicks, sample.Unexplained())
	for _, row := range rows {
		if want := truth[row.Value]; row != (Row{row.Value, want, want, want}) {
			t.Errorf("got %+v, want exactly %d", row, want)
		}
	}
	if len(rows) != len(truth) || sample.Sampled() {
		t.Errorf("%d rows, sampled %t", len(rows), sample.Sampled())
	}
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for _, values := range []int{2, 5, 20} {
		for _, keptEach := range []int{1, 3, 10, 30, 100, 300} {
			held, all := 0, 0
			for range 2000 / values {
				sample, kept, truth := simulate(random, keptEach*10*values, values, func() float64 { return 0.1 })
				for _, row := range sample.Breakdown(kept, sample.Clicks, sample.Unexplained()) {
					if row.Value == clicks.Unknown {
						continue // Nothing was kept, so nothing is claimed about any value.
					}
					if all++; row.Low <= truth[row.Value] && truth[row.Value] <= row.High {
						held++
					}
				}
			}
			share := float64(held) / float64(all)
			t.Logf("%d values with %d kept clicks each: %.1f%% of intervals hold the truth", values, keptEach, 100*share)
			// Intervals that are too wide say too little.
			if share < 0.93 || keptEach >= 100 && share > 0.97 {
				t.Fail()
			}
		}
	}
}
