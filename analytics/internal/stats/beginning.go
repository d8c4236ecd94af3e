package stats

import (
	"context"
	"fmt"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	pb "waypost/proto"
)

// beginningOf is where a range without a start begins. A selection can have clicks from before its owner was
// made, by an import or a handover. It then begins with the first bucket that has any.
func (r Reporter) beginningOf(ctx context.Context, query *pb.StatsQuery) (time.Time, error) {
	beginning := query.GetLinkCreatedAt().AsTime()
	hasNoStart := query.GetWindow() == "all" || query.GetTo() != "" && query.GetFrom() == ""
	among := selectionOf(query)
	end := clicks.MinuteOf(beginning).Floor(clicks.Quarter)
	if among == nil || !hasNoStart || end <= 0 {
		return beginning, nil
	}
	earlier := store.Query{Among: among, Tallies: clicks.Cover(0, end), CountsOnly: true}
	_, err := r.Store.Read(ctx, earlier, func(tally clicks.Tally) error {
		if tally.Clicks+tally.Bots > 0 && tally.Start.Time().Before(beginning) {
			beginning = tally.Start.Time()
		}
		return nil
	})
	if err != nil {
		return beginning, fmt.Errorf("find the first clicks: %w", err)
	}
	return beginning, nil
}
