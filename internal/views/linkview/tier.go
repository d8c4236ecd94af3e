package linkview

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// Tier is a cache in front of the link store, shared by a region's processes. It may lose
// anything, and must never wait for long. A hot key is spread over several copies.
type Tier interface {
	Get(ctx context.Context, key string, hot bool) []byte
	Set(key string, value []byte, hot bool)
	// Life is the longest that a value stays.
	Life() time.Duration
}

type hotMark struct{}

// Hot marks the lookups of a link that every edge is about to ask for.
func Hot(ctx context.Context) context.Context { return context.WithValue(ctx, hotMark{}, true) }

// firstShared reads a key that the tail does not have. A shared value names the point in each log
// up to which it is right, and counts only if the tail reaches back to there. So no value from
// before an edit is ever used, whatever the clocks and lifetimes.
func (v *View) firstShared(ctx context.Context, key string) (*linkstore.Row, error) {
	hot := ctx.Value(hotMark{}) != nil
	stored, dropped := v.tail.bounds()
	var shared pb.SharedRow
	if data := v.tier.Get(ctx, key, hot); data != nil && proto.Unmarshal(data, &shared) == nil && reaches(shared.GetAsOf(), dropped) {
		return &linkstore.Row{Key: key, Rank: link.Rank{Claim: shared.GetClaim(), Order: shared.GetOrder()}, Value: shared.GetValue()}, nil
	}
	row, err := v.firstStored(ctx, key)
	if row != nil && row.ExpiresAt.IsZero() {
		// Cannot fail: it holds no text.
		data, _ := proto.Marshal(&pb.SharedRow{Claim: row.Rank.Claim, Order: row.Rank.Order, Value: row.Value, AsOf: stored})
		v.tier.Set(key, data, hot)
	}
	return row, err
}

func reaches(asOf, dropped map[uint32]uint64) bool {
	for origin, sequence := range dropped {
		if asOf[origin] < sequence {
			return false
		}
	}
	return true
}
