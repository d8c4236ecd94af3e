package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"waypost/internal/datadir"
	"waypost/internal/eventlog"
	"waypost/internal/mesh"
	"waypost/internal/natsd"
	"waypost/internal/secret"
)

// cleanup undoes steps in reverse order.
type cleanup []func()

func (c *cleanup) add(undo func()) { *c = append(*c, undo) }

// Close lets go of everything.
func (c *cleanup) Close() {
	for _, undo := range slices.Backward(*c) {
		undo()
	}
	*c = nil
}

// System is an open connection to a region's logs.
type System struct {
	cleanup
	Dir    datadir.Dir
	Secret secret.Root
	Mesh   *mesh.Mesh
	Logger *slog.Logger

	storage Storage
	isNew   bool
}

func newSystem(storage Storage, logger *slog.Logger) (*System, error) {
	dir, err := datadir.At(storage.DataDir)
	return &System{Dir: dir, Logger: logger, storage: storage}, err
}

// Attach opens an existing system for an operator's command, whether its server runs or not.
func Attach(ctx context.Context, storage Storage, logger *slog.Logger) (*System, error) {
	s, err := newSystem(storage, logger)
	if err != nil {
		return nil, err
	}
	if exists, err := s.Dir.Exists(); !exists {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a Waypost data folder: give the server's with --data", s.Dir))
	}
	if err = s.lock(); err == nil {
		err = s.start(ctx)
	} else if errors.Is(err, datadir.ErrInUse) {
		if s.Secret, err = secret.Load(s.secretFile()); err == nil {
			err = s.connect(ctx, natsd.DialSocket(s.Dir.Socket(), s.Secret))
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *System) lock() error {
	isNew, unlock, err := s.Dir.Lock()
	if err == nil {
		s.isNew = isNew
		s.add(func() { _ = unlock() }) // The lock also ends with the process.
	}
	return err
}

func (s *System) secretFile() string { return cmp.Or(s.storage.SecretFile, s.Dir.Secret()) }

// loadSecret makes a secret only for a system without logs, which could not be read with a new one.
func (s *System) loadSecret() (err error) {
	if s.Secret, err = secret.Load(s.secretFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.Dir.HasLogs() {
		return fmt.Errorf("the cluster secret %s is missing, and the data folder needs it: put it back, or give it with --secret-file", s.secretFile())
	}
	s.Secret = secret.Generate()
	if err := s.Secret.Save(s.secretFile()); err != nil {
		return fmt.Errorf("save the cluster secret: %w", err)
	}
	if s.storage.SecretFile != "" {
		s.Logger.Warn("--secret-file did not exist, so a new cluster secret was made there", "file", s.storage.SecretFile)
	}
	return nil
}

// start runs the embedded NATS server, on a folder that is locked.
func (s *System) start(ctx context.Context) error {
	if err := s.loadSecret(); err != nil {
		return err
	}
	server, err := natsd.Start(natsd.Config{Dir: s.Dir.Logs(), Topology: mesh.Alone(), Secret: s.Secret, Logger: s.Logger})
	if err != nil {
		return err
	}
	s.add(server.Stop)
	if stop, err := server.ServeSocket(s.Dir.Socket()); err != nil {
		s.Logger.Warn("commands that take --data will work only while the server is stopped", "error", err)
	} else {
		s.add(stop)
	}
	return s.connect(ctx, server.Dial)
}

func (s *System) connect(ctx context.Context, dial mesh.Dialer) (err error) {
	if s.Mesh, err = mesh.Connect(mesh.Alone(), 1, dial, s.Logger); err != nil {
		return err
	}
	s.add(s.Mesh.Close)
	return eventlog.Ensure(ctx, s.Mesh, s.Secret.Fingerprint())
}
