// Package natsd runs the region's NATS server inside the process.
package natsd

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"waypost/internal/mesh"
	"waypost/internal/secret"
)

// Config describes the server.
type Config struct {
	// Dir is where JetStream keeps the logs.
	Dir      string
	Topology mesh.Topology
	Secret   secret.Root
	Logger   *slog.Logger
}

// Server is a running NATS server that opens no port for clients.
type Server struct {
	nats   *server.Server
	secret secret.Root
}

// Start recovers the logs from disk and returns when the server answers.
func Start(config Config) (*Server, error) {
	options := &server.Options{NoSigs: true, DontListen: true}
	if err := options.ProcessConfigString(configText(config)); err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	options.StoreDir = config.Dir
	running, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configure NATS: %w", err)
	}
	log := &logAdapter{logger: config.Logger.With("part", "nats")}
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

// logAdapter passes on the server's warnings, and keeps a fatal error instead of exiting.
type logAdapter struct {
	logger *slog.Logger
	mu     sync.Mutex
	err    error
}

func (l *logAdapter) Tracef(string, ...any)           {}
func (l *logAdapter) Debugf(string, ...any)           {}
func (l *logAdapter) Noticef(format string, v ...any) { l.logger.Debug(fmt.Sprintf(format, v...)) }
func (l *logAdapter) Errorf(format string, v ...any)  { l.logger.Error(fmt.Sprintf(format, v...)) }

func (l *logAdapter) Warnf(format string, v ...any) {
	// The passwords are 256-bit keys held in memory, which bcrypt would only slow down.
	if format != "Plaintext passwords detected, use nkeys or bcrypt" {
		l.logger.Warn(fmt.Sprintf(format, v...))
	}
}

func (l *logAdapter) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = errors.Join(l.err, fmt.Errorf(format, v...))
}

func (l *logAdapter) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}
