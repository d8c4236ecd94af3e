package stats

import (
	"context"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/conversions"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// AddConversions completes Report's answer with the conversions of the clicks that it covers.
func (r Reporter) AddConversions(ctx context.Context, from store.Conversions, query *pb.StatsQuery, answer *pb.Stats) error {
	filter, err := r.filterOf(query.GetFilters())
	if err != nil {
		return err
	}
	return conversions.AddToStats(ctx, from, store.ConversionQuery{
		Key: link.KeyOf(query.GetKey()), Among: selectionOf(query), Filter: filter,
		From: clicks.MinuteOf(answer.GetFrom().AsTime()), To: clicks.MinuteOf(answer.GetTo().AsTime()),
	}, answer)
}

// selectionOf is nil for a query of one link.
func selectionOf(query *pb.StatsQuery) *store.Selection {
	among := query.GetAmong()
	if among == nil {
		return nil
	}
	selection := &store.Selection{Owner: among.GetOwner(), Domain: among.Domain}
	if among.GetTag() != "" {
		selection.Term = store.TagTerm(among.GetTag())
	}
	return selection
}
