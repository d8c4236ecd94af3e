package writer

import (
	"context"
	"time"

	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/mesh"
	"waypost/writer/internal/lease"
)

// Fence keeps the region's writers from minting, under each worker id, at or before its time.
func Fence(ctx context.Context, m *mesh.Mesh, used [snowflake.Workers]time.Time) error {
	return lease.Fence(ctx, m, used)
}
