// Package testmesh gives a test a region of its own, on a real NATS server.
package testmesh

import (
	"testing"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/testing/testkit"
)

// Region is a one-region system with empty logs.
type Region struct {
	*mesh.Mesh
	Secret secret.Root
	// Server can be stopped, to see what happens without NATS.
	Server *natsd.Server
}

// New starts a region that ends with the test.
func New(t testing.TB) *Region {
	t.Helper()
	root, logger := secret.Generate(), testkit.Logger(t)
	server, err := natsd.Start(natsd.Config{Dir: t.TempDir(), Topology: mesh.Alone(), Secret: root, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	m, err := mesh.Connect(mesh.Alone(), 1, server.Dial, logger)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	if err := eventlog.Ensure(t.Context(), m, root.Fingerprint()); err != nil {
		t.Fatal(err)
	}
	return &Region{Mesh: m, Secret: root, Server: server}
}
