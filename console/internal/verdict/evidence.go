package verdict

import "math"

// risk is the greatest chance of ever naming a winner that is not the best variant.
const risk = 0.05

// lifts are the advantages that the test looks for, with equal weight. They set how soon a real
// advantage is found, and have no bearing on the risk.
var lifts = [...]float64{0.03, 0.07, 0.12, 0.18, 0.25, 0.35, 0.5, 1, 3}

// beats reports whether a is shown to convert better than b, in a split of that many variants.
//
// Visitors are shared out at random, so if the two are equal, each conversion is a's with the chance
// of a's share of their weights. The evidence against that is a martingale, which by Ville's inequality
// ever reaches x with a chance of at most 1/x, however often it is looked at. Any of the variants could be
// named wrongly, so they share the risk.
//
// The counts of visitors can only lower the evidence. So neither the error of their sketches nor
// clicks that lack a tally can make a winner.
func beats(a, b Variant, event string, variants int) bool {
	share := max(shareOf(uint64(a.Weight), uint64(b.Weight)), shareOf(a.Visitors, b.Visitors))
	// A visitor who converts from several clicks cannot be told from several visitors, so each click
	// counts as only its part of an average visitor.
	repeats := max(a.clicksPerVisitor(), b.clicksPerVisitor())
	wins, losses := float64(a.Converted[event])/repeats, float64(b.Converted[event])/repeats
	return evidence(wins, losses, share) >= float64(variants)/risk
}

// evidence is how much likelier the conversions are under a lift than if each is a win with the chance share.
func evidence(wins, losses, share float64) float64 {
	sum := 0.0
	for _, lift := range lifts {
		sum += math.Exp(wins*math.Log1p(lift) - (wins+losses)*math.Log1p(share*lift))
	}
	return sum / float64(len(lifts))
}

func shareOf(part, rest uint64) float64 { return float64(part) / float64(max(part+rest, 1)) }
