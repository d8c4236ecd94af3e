package sqlitestore_test

import (
	"testing"

	"waypost/internal/linkstore"
	"waypost/internal/linkstore/storetest"
	"waypost/internal/testkit/testmesh"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) linkstore.Store { return testmesh.NewStore(t) })
}
