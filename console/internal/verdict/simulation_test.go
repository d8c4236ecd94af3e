package verdict

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var runs = flag.Int("runs", 100, "how many times each simulation runs")

// world is how visitors behave. Each variant has a weight and a rate.
type world struct {
	weights []uint32
	rates   []float64
	// Each event happens at the variant's rate, whatever the others do.
	events int
	// again is the chance of a further click after each. A visitor who converts does so from every click.
	again float64
}

// trial is a split in progress.
type trial struct {
	world
	random *rand.Rand
	split  []Variant
	draws  []int // Each variant's index, as often as its weight.
}

func (w world) begin(seed int) *trial {
	t := &trial{world: w, random: rand.New(rand.NewPCG(uint64(seed), 17))}
	for i, weight := range w.weights {
		t.split = append(t.split, Variant{Name: fmt.Sprint(i), Weight: weight, Converted: map[string]uint64{}})
		t.draws = append(t.draws, slices.Repeat([]int{i}, int(weight))...)
	}
	return t
}

// winnerAfter adds visitors, and then looks.
func (t *trial) winnerAfter(visitors int) *string {
	for range visitors {
		i := t.draws[t.random.IntN(len(t.draws))]
		clicks := uint64(1)
		for t.again > 0 && t.random.Float64() < t.again {
			clicks++
		}
		t.split[i].Visitors++
		t.split[i].Clicks += clicks
		for _, event := range []string{"signup", "sale"}[:t.events] {
			if t.random.Float64() < t.rates[i] {
				t.split[i].Converted[event] += clicks
			}
		}
	}
	return Judge(t.split, "").Winner
}

// shareWithAWinner is the share of runs in which any of 60 daily looks names a winner.
func (w world) shareWithAWinner() float64 {
	const days, visitorsADay = 60, 500
	named := 0
	for seed := range *runs {
		trial := w.begin(seed)
		for range days {
			if trial.winnerAfter(visitorsADay) != nil {
				named++
				break
			}
		}
	}
	return float64(named) / float64(*runs)
}

func TestEqualVariantsSeldomGetAWinner(t *testing.T) {
	equal := func(weights ...uint32) world {
		return world{weights: weights, rates: slices.Repeat([]float64{0.05}, len(weights)), events: 1}
	}
	twoEvents, returning := equal(1, 1), equal(1, 1)
	twoEvents.events = 2
	returning.again = 0.25
	for name, w := range map[string]world{
		"two": equal(1, 1), "weights of 9 and 1": equal(9, 1), "three": equal(1, 1, 1), "five": equal(1, 1, 1, 1, 1),
		"two events": twoEvents, "visitors who convert again": returning,
		"two, and a worse third": {weights: []uint32{1, 1, 1}, rates: []float64{0.05, 0.05, 0.02}, events: 1},
	} {
		t.Run(name, func(t *testing.T) {
			share := w.shareWithAWinner()
			t.Logf("a winner in %.2f%% of %d runs", 100*share, *runs)
			if share > risk {
				t.Errorf("that is more than %.0f%%", 100*risk)
			}
		})
	}
}

func TestALiftFromFiveToSixPercentIsFound(t *testing.T) {
	const visitorsALook, patience = 500, 200_000
	w := world{weights: []uint32{1, 1}, rates: []float64{0.05, 0.06}, events: 1}
	needed, wrong := make([]int, *runs), 0
	for seed := range needed {
		trial := w.begin(seed)
		var winner *string
		for winner == nil && needed[seed] < patience {
			winner = trial.winnerAfter(visitorsALook)
			needed[seed] += visitorsALook
		}
		if winner == nil || *winner != "1" {
			wrong++
			needed[seed] = math.MaxInt
		}
	}
	slices.Sort(needed)
	median, most := needed[len(needed)/2], needed[len(needed)*8/10]
	t.Logf("visitors in all: %d at the median, %d at the 80th percentile; wrong or never in %d of %d runs", median, most, wrong, len(needed))
	if median > 25_000 || most > 40_000 || wrong > len(needed)/100 {
		t.Errorf("the median is %d and the 80th percentile %d, with %d wrong", median, most, wrong)
	}
}
