package sqlitestore_test

import (
	"testing"

	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	"waypost/internal/views/linkstore/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) linkstore.Store { return testmesh.NewStore(t) })
}
