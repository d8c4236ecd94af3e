package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"waypost/deploy/local/servers"
	"waypost/internal/testing/rig"
)

// stores names a new keyspace and database. Unless the environment names servers, the first call starts them.
func (s *session) stores(ctx context.Context) (rig.Stores, error) {
	if stores, err := rig.NewStores(); err == nil {
		return stores, nil
	}
	progress("  starting Cassandra and ClickHouse")
	dir, err := os.MkdirTemp("", "waypost-servers-")
	if err != nil {
		return rig.Stores{}, err
	}
	env, stop, err := servers.Both(ctx, dir)
	if err != nil {
		return rig.Stores{}, errors.Join(err, os.RemoveAll(dir))
	}
	s.stopServers = func() error {
		stop()
		return os.RemoveAll(dir)
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return rig.Stores{}, err
		}
	}
	return rig.NewStores()
}

// serve starts the embedded default. The caller closes it.
func (s *session) serve(options rig.Options) (*rig.System, error) {
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	return program.Serve(options)
}
