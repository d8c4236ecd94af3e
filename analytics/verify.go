package analytics

import (
	"cmp"
	"context"
	"log/slog"

	"waypost/analytics/internal/verify"
	"waypost/internal/logs/mesh"
)

// Verify compares the catalogue with the link logs, and passes differs each link that is
// missing, stale or extra. A difference is no error. A server can be running on the
// store. It needs a temporary file of some 100 bytes for each event. logger and progress can be nil.
func Verify(ctx context.Context, m *mesh.Mesh, store Store, logger *slog.Logger,
	progress func(what string, done, total uint64), differs func(description string),
) error {
	db, err := store.openExisting(ctx, m.Local.ID)
	if err != nil {
		return err
	}
	defer db.Close()
	return verify.Check{
		Mesh: m, Catalogue: db, Logger: cmp.Or(logger, slog.Default()), Progress: orSilent(progress), Differs: differs,
	}.Run(ctx)
}
