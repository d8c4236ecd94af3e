package linkview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"waypost/internal/link"
	"waypost/internal/linkstore"
	pb "waypost/proto"
)

// History lists a link's events after a version, oldest first, up to its current one.
func (v *View) History(ctx context.Context, current *pb.LinkEvent, afterVersion uint64, limit int) ([]*pb.LinkEvent, error) {
	if afterVersion >= current.GetVersion() {
		return nil, nil
	}
	key, claim := linkstore.LinkRow(link.KeyOf(current.GetKey())), link.RankOf(current).Claim
	recent, whole := v.tail.all(key)
	if !whole {
		return nil, errOverflow
	}
	var events []*pb.LinkEvent
	for epoch := uint32(1); epoch <= current.GetEpoch() && len(events) < limit; epoch++ {
		after, through := link.Order(epoch, afterVersion), link.Order(epoch, current.GetVersion())
		rows, err := v.store.Range(ctx, key, claim, after, through, limit-len(events))
		if err != nil {
			return nil, fmt.Errorf("read the link store: %w", err)
		}
		for _, row := range recent {
			if row.Rank.Claim == claim && after < row.Rank.Order && row.Rank.Order <= through {
				rows = append(rows, row)
			}
		}
		slices.SortFunc(rows, func(a, b linkstore.Row) int { return cmp.Compare(a.Rank.Order, b.Rank.Order) })
		rows = slices.CompactFunc(rows, func(a, b linkstore.Row) bool { return a.Rank == b.Rank })
		for _, row := range rows[:min(len(rows), limit-len(events))] {
			event, err := decode(row)
			if err != nil {
				return nil, err
			}
			events = append(events, event)
		}
	}
	return events, nil
}

// Version is one of a link's events, or nil.
func (v *View) Version(ctx context.Context, current *pb.LinkEvent, version uint64) (*pb.LinkEvent, error) {
	if version == current.GetVersion() {
		return current, nil
	}
	events, err := v.History(ctx, current, version-1, 1)
	if len(events) == 0 || events[0].GetVersion() != version {
		return nil, err
	}
	return events[0], nil
}
