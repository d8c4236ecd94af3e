//go:build servers

package e2e

import (
	"testing"

	"waypost/internal/testing/rig"
)

// ownStores names a keyspace and a database that end with the test.
func ownStores(t *testing.T) rig.Stores {
	t.Helper()
	stores, err := rig.NewStores()
	check(t, err)
	t.Cleanup(func() { check(t, stores.Drop()) })
	return stores
}
