package ingest

import (
	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// addPast counts a span of another shortener's visits. It has a name of its own, since it can come again in another batch.
func (g *group) addPast(span *pb.PastVisits, counted *Ledger) {
	name := span.GetName()
	if !g.admit(counted, name.GetBootId(), name.GetCounter(), name.GetAt().AsTime()) {
		return
	}
	for _, tally := range span.GetTallies() {
		g.addTally(&pb.Tally{
			Key: span.GetKey(), Owner: span.GetOwner(), Minute: tally.GetMinute(), Clicks: tally.GetClicks(), BotClicks: tally.GetBotClicks(),
		})
	}
	for _, given := range span.GetDetails() {
		key := rowKey{link.KeyOf(span.GetKey()), given.GetMinute()}
		detail := clicks.Detail{Weight: clicks.Weight{Kept: given.GetKept(), Sum: float64(given.GetKept())}}
		if !key.placeable() || !plausible(detail.Weight) {
			g.dropped[badDetail]++
			continue
		}
		detail.Values = clicks.ValuesOf(given.GetDimensions(), 0)
		detail.Values[dimension.Region] = clicks.Unknown // No region served it.
		r := g.row(key, span.GetOwner())
		r.runs = append(r.runs, []clicks.Detail{detail})
	}
}
