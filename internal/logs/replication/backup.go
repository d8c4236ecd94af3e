package replication

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/mesh"
)

// CheckWhole fails if a backup of this region would lack logs that the region has had.
func CheckWhole(ctx context.Context, m *mesh.Mesh) error {
	notes, err := m.KV(ctx, jetstream.KeyValueConfig{Bucket: notesBucket})
	if err != nil {
		return err
	}
	for _, origin := range m.Origins {
		if _, err := notes.Get(ctx, refillingKey(origin.ID)); err == nil {
			return fmt.Errorf("this region is copying %s's logs afresh: let it finish, or use another region", origin.Name)
		} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
			return err
		}
	}
	return (&Replicator{mesh: m, notes: notes}).checkTable(ctx)
}

// Forget drops what the region knew of the others, so that it joins them as a new one.
func Forget(ctx context.Context, m *mesh.Mesh) error {
	if err := m.Local.Copy.DeleteKeyValue(ctx, notesBucket); !errors.Is(err, jetstream.ErrBucketNotFound) {
		return err
	}
	return nil
}
