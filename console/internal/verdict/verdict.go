// Package verdict says which variant of a split converts best. Its test is sequential, so the answer
// stays valid however often it is asked for.
package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"waypost/internal/domain/api"
)

// fewConversions is the number below which a lead is not worth a mention.
const fewConversions = 10

// Variant is one side of a split, with its figures since the split last changed.
type Variant struct {
	Name             string
	Weight           uint32
	Clicks, Visitors uint64
	// Converted counts, by event, the clicks that led to it once or more.
	Converted map[string]uint64
}

func (v Variant) clicksPerVisitor() float64 {
	return max(float64(v.Clicks)/float64(max(v.Visitors, 1)), 1)
}

func (v Variant) rate(event string) float64 {
	if v.Visitors == 0 {
		return 0
	}
	return min(float64(v.Converted[event])/float64(v.Visitors), 1)
}

// Judge gives the verdict on a split, less its rule and start. An empty event stands for the most frequent.
func Judge(split []Variant, event string) api.Verdict {
	split = slices.DeleteFunc(slices.Clone(split), func(v Variant) bool { return v.Weight == 0 })
	converted := map[string]uint64{}
	for _, v := range split {
		for name, count := range v.Converted {
			converted[name] += count
		}
	}
	event = cmp.Or(event, mostFrequent(converted))
	verdict := api.Verdict{Event: event, Variants: make([]api.JudgedVariant, len(split))}
	for i, v := range split {
		verdict.Variants[i] = api.JudgedVariant{Value: v.Name, UniqueVisitors: v.Visitors, Converted: v.Converted[event], Rate: v.rate(event)}
	}
	switch {
	case len(split) < 2:
		verdict.Detail = "Only one variant gets visitors, so there is nothing to compare."
	case slices.ContainsFunc(split, func(v Variant) bool { return v.Converted[event] > v.Clicks }):
		verdict.Detail = "Too early to tell: some of the clicks that converted have not been counted for their variant."
	case converted[event] < fewConversions:
		verdict.Detail = "Too few conversions to tell."
	default:
		compare(&verdict, split)
	}
	return verdict
}

// mostFrequent looks only at totals, which say nothing of who is ahead. Of equals, it takes the first by name.
func mostFrequent(converted map[string]uint64) (event string) {
	for _, name := range slices.Sorted(maps.Keys(converted)) {
		if converted[name] > converted[event] {
			event = name
		}
	}
	return event
}

// compare names the leader, and as the winner too if it beats every other variant. It sorts the split.
func compare(verdict *api.Verdict, split []Variant) {
	event := verdict.Event
	slices.SortStableFunc(split, func(a, b Variant) int { return cmp.Compare(b.rate(event), a.rate(event)) })
	leader, runnerUp := split[0], split[1]
	best, next := leader.rate(event), runnerUp.rate(event)
	if best == next {
		verdict.Detail = fmt.Sprintf("Too early to tell: %q and %q are level, with %s of visitors reaching %s.",
			leader.Name, runnerUp.Name, percent(best), event)
		return
	}
	verdict.Leader = &leader.Name
	margin := fmt.Sprintf("%s of its visitors reached %s, against %s for %q", percent(best), event, percent(next), runnerUp.Name)
	if next > 0 {
		verdict.Lift = new(best/next - 1)
		margin += fmt.Sprintf(" (%s more)", percent(*verdict.Lift))
	}
	if slices.ContainsFunc(split[1:], func(other Variant) bool { return !beats(leader, other, event, len(split)) }) {
		verdict.Detail = fmt.Sprintf("Too early to tell. %q is ahead: %s, but that could be chance.", leader.Name, margin)
		return
	}
	verdict.Winner = &leader.Name
	verdict.Detail = fmt.Sprintf("%q wins: %s.", leader.Name, margin)
}

// percent keeps at least two digits that matter, down to a hundredth of a percent.
func percent(fraction float64) string {
	decimals := 0
	switch {
	case fraction == 0:
	case fraction < 0.01:
		decimals = 2
	case fraction < 0.1:
		decimals = 1
	}
	return fmt.Sprintf("%.*f%%", decimals, 100*fraction)
}
