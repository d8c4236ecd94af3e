package lease

import (
	"context"
	"fmt"
	"time"

	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/mesh"
)

// Fence marks each worker id as used up to a time, for a region whose records were lost.
func Fence(ctx context.Context, m *mesh.Mesh, used [snowflake.Workers]time.Time) error {
	k, err := Open(ctx, m, nil, time.Now)
	if err != nil {
		return err
	}
	for worker := range uint32(snowflake.Workers) {
		until, revision, err := k.read(ctx, worker)
		if err == nil {
			_, err = k.write(ctx, worker, max(until, used[worker].UnixMilli()), revision)
		}
		if err != nil {
			return fmt.Errorf("reserve the past of worker id %d: %w", worker, err)
		}
	}
	return nil
}
