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

// WrapClicks puts wrap around the store that stats are read from. It comes before Run.
func (a *Analytics) WrapClicks(wrap func(store.Clicks) store.Clicks) {
	a.reporter.Store = wrap(a.reporter.Store)
}

// ErasedOrigin is the id under which a store keeps its place among the erasures.
const ErasedOrigin = erasedOrigin
