package writer

import (
	"context"
	"time"

	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/mesh"
	"waypost/writer/internal/lease"
)

// Fence marks each worker id as used up to the given time, so that no writer of the region mints an
// earlier id again.
func Fence(ctx context.Context, m *mesh.Mesh, used [snowflake.Workers]time.Time) error {
	return lease.Fence(ctx, m, used)
}
