package linkview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"waypost/internal/domain/link"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// History lists a link's events after a version, oldest first, up to its current one.
// It stops at limit events, or with the one that brings their size to linkstore.RangeBytes.
func (v *View) History(ctx context.Context, current *pb.LinkEvent, afterVersion uint64, limit int) ([]*pb.LinkEvent, error) {
	if afterVersion >= current.GetVersion() {
		return nil, nil
	}
	if link.Erased(current) {
		return []*pb.LinkEvent{current}, nil
	}
	key, claim := linkstore.LinkRow(link.KeyOf(current.GetKey())), link.RankOf(current).Claim
	recent, whole := v.tail.all(key)
	if !whole {
		return nil, errOverflow
	}
	var events []*pb.LinkEvent
	size := 0
	for epoch := uint32(1); epoch <= current.GetEpoch(); epoch++ {
		after, through := link.Order(epoch, afterVersion), link.Order(epoch, current.GetVersion())
		rows, err := v.store().Range(ctx, key, claim, after, through, limit-len(events))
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
		for _, row := range rows {
			event, err := decode(row)
			if err != nil {
				return nil, err
			}
			events = append(events, event)
			size += len(row.Value)
			// Range stops at the same size, so the tail's rows never follow a gap that it left.
			if len(events) == limit || size >= linkstore.RangeBytes {
				return events, nil
			}
		}
	}
	return events, nil
}

// Version is one of a link's events, or nil.
func (v *View) Version(ctx context.Context, current *pb.LinkEvent, version uint64) (*pb.LinkEvent, error) {
	if version == current.GetVersion() {
		return current, nil
	}
	if version == 0 {
		return nil, nil
	}
	events, err := v.History(ctx, current, version-1, 1)
	if len(events) == 0 || events[0].GetVersion() != version {
		return nil, err
	}
	return events[0], nil
}

// Holds reports whether an event has been applied. If it was appended at all, its sequence is above since.
// It nearly always needs the tail alone, so it works while the store is away.
func (v *View) Holds(ctx context.Context, event *pb.LinkEvent, since uint64) (bool, error) {
	key := link.KeyOf(event.GetKey())
	rowKey := linkstore.LinkRow(key)
	if link.IsUse(event) {
		rowKey = linkstore.UsesRow(key)
	}
	recent, _ := v.tail.all(rowKey)
	if i := slices.IndexFunc(recent, func(row linkstore.Row) bool { return row.Rank == link.RankOf(event) }); i >= 0 {
		found, err := decode(recent[i])
		return found.GetId() == event.GetId(), err
	}
	// A use that is wrongly reported as missing is only counted twice, so the limit is never exceeded.
	if link.IsUse(event) || !v.tail.droppedAfter(event.GetOrigin(), since) {
		return false, nil
	}
	found, err := v.Get(ctx, key)
	if found != nil {
		found, err = v.Version(ctx, found, event.GetVersion())
	}
	return found.GetId() == event.GetId(), err
}
