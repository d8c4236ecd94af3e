package analytics

import (
	"context"
	"errors"
	"log/slog"

	"waypost/internal/mesh"
)

// Rebuild is not built yet.
func Rebuild(ctx context.Context, m *mesh.Mesh, from, to Store, logger *slog.Logger, progress func(what string, done, total uint64)) error {
	return errors.ErrUnsupported
}

// Verify is not built yet.
func Verify(ctx context.Context, m *mesh.Mesh, store Store, logger *slog.Logger, progress func(what string, done, total uint64), differs func(description string)) error {
	return errors.ErrUnsupported
}
