package ingest

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// dimensionFields holds the field of each of dimension.InBatch, so that no row looks them up by name.
var dimensionFields = func() (fields []protoreflect.FieldDescriptor) {
	for _, id := range dimension.InBatch {
		fields = append(fields, id.Field())
	}
	return fields
}()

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
		dimensions := given.GetDimensions().ProtoReflect()
		for i, id := range dimension.InBatch {
			detail.Values[id] = dimensions.Get(dimensionFields[i]).String()
		}
		detail.Values.Store()
		r := g.row(key, span.GetOwner())
		r.runs = append(r.runs, []clicks.Detail{detail})
	}
}
