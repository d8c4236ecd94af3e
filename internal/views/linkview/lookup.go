package linkview

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// secondOpinionTimeout bounds a store read for a key that the tail can answer alone.
const secondOpinionTimeout = 100 * time.Millisecond

var errOverflow = problem.Unavailable("the link store is too far behind the log")

// first reads the tail before the store: an event leaves the tail only once the store has it, so
// in this order it cannot slip between the two reads.
func (v *View) first(ctx context.Context, key string) (*linkstore.Row, error) {
	if err := v.Ready(); err != nil {
		return nil, problem.Unavailable("%v", err)
	}
	recent, whole := v.tail.first(key)
	if recent == nil && !whole {
		return nil, errOverflow
	}
	if recent == nil && v.tier != nil {
		return v.firstShared(ctx, key)
	}
	if recent == nil {
		return v.firstStored(ctx, key)
	}
	// The store is still asked, since it could hold another origin's earlier claim.
	ctx, cancel := context.WithTimeout(ctx, secondOpinionTimeout)
	defer cancel()
	if stored, _ := v.firstStored(ctx, key); stored != nil && stored.Rank.Beats(recent.Rank) {
		return stored, nil
	}
	return recent, nil
}

func (v *View) firstStored(ctx context.Context, key string) (*linkstore.Row, error) {
	stored, err := v.store().First(ctx, key)
	v.countRead(stored != nil, err)
	if err != nil {
		return nil, fmt.Errorf("read the link store: %w", err)
	}
	return stored, nil
}

// lacksAll reports whether it is certain that none of the keys has a row. It reads in the same order as first.
func (v *View) lacksAll(ctx context.Context, keys []string) bool {
	if recent, whole := v.tail.hasAny(keys); recent || !whole {
		return false
	}
	stored, err := v.store().HasAny(ctx, keys)
	v.countRead(stored, err)
	return !stored && err == nil
}

func (v *View) countRead(found bool, err error) {
	switch {
	case err != nil:
		v.storeReads.WithLabelValues("failed").Inc()
	case found:
		v.storeReads.WithLabelValues("found").Inc()
	default:
		v.storeReads.WithLabelValues("absent").Inc()
	}
}

func decode(row linkstore.Row) (*pb.LinkEvent, error) {
	event, err := link.Decode(row.Value)
	if err != nil {
		return nil, err
	}
	if err := link.CheckReader(event.GetMinReader()); err != nil {
		return nil, problem.Unavailable("this link %v", err)
	}
	return event, nil
}

// Get is the link with exactly this key as far as the logs have been applied, or nil.
func (v *View) Get(ctx context.Context, key link.Key) (*pb.LinkEvent, error) {
	row, err := v.first(ctx, linkstore.LinkRow(key))
	if row == nil {
		return nil, err
	}
	meter(ctx, row)
	return decode(*row)
}

// GetAlias is the link whose alias is this key in any letter case, or nil.
func (v *View) GetAlias(ctx context.Context, key link.Key) (*pb.LinkEvent, error) {
	current, _, err := v.followPointer(ctx, linkstore.AliasRow(key))
	return current, err
}

// GetIdempotent is the event that an Idempotency-Key caused, or nil.
func (v *View) GetIdempotent(ctx context.Context, keyHash []byte) (*pb.LinkEvent, error) {
	current, version, err := v.followPointer(ctx, linkstore.IdempotencyRow(keyHash))
	if current == nil {
		return nil, err
	}
	return v.Version(ctx, current, version)
}

// followPointer gives the link that a pointer row names, and the version that wrote the pointer.
func (v *View) followPointer(ctx context.Context, pointerKey string) (current *pb.LinkEvent, version uint64, err error) {
	row, err := v.first(ctx, pointerKey)
	if row == nil {
		return nil, 0, err
	}
	var pointer pb.LinkPointer
	if err := proto.Unmarshal(row.Value, &pointer); err != nil {
		return nil, 0, fmt.Errorf("decode a link pointer: %w", err)
	}
	current, err = v.Get(ctx, link.KeyOf(pointer.GetKey()))
	if current == nil && err == nil {
		// A store without transactions can show the pointer first.
		err = problem.Unavailable("the link is still being stored")
	}
	return current, pointer.GetVersion(), err
}
