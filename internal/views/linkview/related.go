package linkview

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// MaxExtraCodes is the most extra codes that a link can ever be given.
const MaxExtraCodes = 100

// LastUse is the event of a link's latest use, or nil. Its version counts the uses.
func (v *View) LastUse(ctx context.Context, key link.Key) (*pb.LinkEvent, error) {
	row, err := v.first(ctx, linkstore.UsesRow(key))
	if row == nil {
		return nil, err
	}
	return decode(*row)
}

// Uses is how much of its max_clicks a link has used.
func (v *View) Uses(ctx context.Context, current *pb.LinkEvent) (uint64, error) {
	if current.GetSettings().GetMaxClicks() == 0 {
		return 0, nil
	}
	last, err := v.LastUse(ctx, link.KeyOf(current.GetKey()))
	return current.GetImportedUses() + last.GetVersion(), err
}

// ExtraCodes lists the keys that were made extra codes of a link, oldest first, deleted ones too.
func (v *View) ExtraCodes(ctx context.Context, of link.Key) (keys []link.Key, err error) {
	rows, whole := v.tail.all(linkstore.ExtraCodesRow(of))
	if !whole {
		return nil, errOverflow
	}
	// Read twice the limit, since concurrent creates can exceed it.
	stored, err := v.store().Range(ctx, linkstore.ExtraCodesRow(of), 0, 0, math.MaxInt64, 2*MaxExtraCodes)
	if err != nil {
		return nil, fmt.Errorf("read the link store: %w", err)
	}
	rows = append(rows, stored...)
	slices.SortFunc(rows, func(a, b linkstore.Row) int { return cmp.Compare(a.Rank.Order, b.Rank.Order) })
	for _, row := range rows {
		var pointer pb.LinkPointer
		if err := proto.Unmarshal(row.Value, &pointer); err != nil {
			return nil, fmt.Errorf("decode a link pointer: %w", err)
		}
		keys = append(keys, link.KeyOf(pointer.GetKey()))
	}
	return slices.Compact(keys), nil
}
