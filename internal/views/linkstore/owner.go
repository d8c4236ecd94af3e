package linkstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"waypost/internal/domain/link"
)

// ownerRow names the system whose links a store holds.
const ownerRow = "owner"

// ErrOtherSystem means that a store was first used by another system or region.
var ErrOtherSystem = errors.New("the link store belongs to another Waypost system or region: give each its own keyspace or file")

// Claim marks a new store as a system's, and refuses one that is another's. Of two claims at once
// the earlier ranks first.
func Claim(ctx context.Context, store Store, system string) error {
	owner, err := store.First(ctx, ownerRow)
	if owner == nil && err == nil {
		claim := Row{Key: ownerRow, Rank: link.Rank{Claim: time.Now().UnixNano(), Order: 1}, Value: []byte(system)}
		err = store.Put(ctx, []Row{claim}, Checkpoint{})
		if err == nil {
			owner, err = store.First(ctx, ownerRow)
		}
	}
	if err != nil {
		return fmt.Errorf("read the link store's owner: %w", err)
	}
	if owner == nil || string(owner.Value) != system {
		return ErrOtherSystem
	}
	return nil
}

// Claimed reports whether any system has used the store.
func Claimed(ctx context.Context, store Store) (bool, error) {
	owner, err := store.First(ctx, ownerRow)
	return owner != nil, err
}
