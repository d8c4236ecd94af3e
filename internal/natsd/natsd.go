// Package natsd runs the region's NATS server inside the process.
package natsd

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"waypost/internal/mesh"
	"waypost/internal/secret"
)

// Config describes the server.
type Config struct {
	// Dir is where JetStream keeps the logs.
	Dir string
	// TLSDir gets the certificates for the links between regions.
	TLSDir string
	// PeerListen is where other regions connect; by default, the port of the region's address.
	PeerListen string
	Topology   mesh.Topology
	Secret     secret.Root
	Logger     *slog.Logger
}

// Server is a running NATS server that opens no port for clients.
type Server struct {
	nats   *server.Server
	secret secret.Root
}

// Start recovers the logs from disk and returns when the server answers.
func Start(config Config) (*Server, error) {
	settings, err := config.Settings()
	if err != nil {
		return nil, err
	}
	options := &server.Options{ServerName: mesh.Domain(config.Topology.Local), NoSigs: true, DontListen: true}
	if err := options.ProcessConfigString(settings); err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	running, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	log := &logAdapter{logger: config.Logger.With("part", "nats"), logged: map[string]time.Time{}}
	running.SetLogger(log, false, false)
	running.Start()
	err = log.fatal()
	if err == nil && !running.ReadyForConnections(time.Minute) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		running.Shutdown()
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	return &Server{nats: running, secret: config.Secret}, nil
}

// Dial connects from inside the process; it is a mesh.Dialer.
func (s *Server) Dial(origin mesh.Region, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(s.nats), Login(s.secret, origin.ID))...)
}

// Stop returns when everything is on disk.
func (s *Server) Stop() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
