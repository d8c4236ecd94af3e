package analytics

import (
	"testing"

	"waypost/analytics/internal/store"
)

// OpenStore gives a test direct access to a store.
func OpenStore(t testing.TB, s Store) store.Store {
	t.Helper()
	db, _, err := s.openMigrated(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
