// Package server runs fasthttp with the edge's limits, and stops it gracefully. On Linux, a readiness loop for each
// core answers the requests that need not wait, and gives every other connection a goroutine.
package server

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"waypost/edge/internal/page"
)

// MaxConnections bounds the visitors that are served at once.
const MaxConnections = 1 << 15

const (
	maxHeadBytes = 32 << 10
	maxBodyBytes = 32 << 10

	// silentGrace is how long a stop waits for a new connection's first byte. Browsers open spares.
	silentGrace = 200 * time.Millisecond
	// stopTimeout is how long a stop waits for requests under way. It outlasts the lookup of a link.
	stopTimeout = 4 * time.Second
	logEvery    = 10 * time.Second
)

// limits hold for a connection whether a loop or a goroutine serves it.
type limits struct {
	connections       int64
	read, write, idle time.Duration
}

var usualLimits = limits{
	connections: MaxConnections, read: 10 * time.Second, write: 10 * time.Second,
	// It outlasts the 60 s of common load balancers, which should be the side that closes.
	idle: 75 * time.Second,
}

// Config describes a server.
type Config struct {
	// Listener is served by loops if it is a *descriptors.Listener, unless WithoutLoop is set.
	Listener    net.Listener
	WithoutLoop bool
	// Encrypted can be nil. It gives connections whose TLS handshake is done.
	Encrypted net.Listener
	// Handler must not wait unless MayWait allows it.
	Handler fasthttp.RequestHandler
	// Refuse answers a request that did not reach Handler, or made it panic.
	Refuse func(*fasthttp.RequestCtx, *page.Page)
	Logger *slog.Logger
}

type server struct {
	config      Config
	limits      limits
	handler     fasthttp.RequestHandler
	connections *connections
	// loops is nil if there are none.
	loops *loops
}

// Run serves until ctx ends, and returns when the requests under way have been answered. It closes the listeners.
func Run(ctx context.Context, config Config) error {
	s, err := newServer(config, usualLimits)
	if err != nil {
		return err
	}
	return s.run(ctx)
}

func newServer(config Config, limits limits) (*server, error) {
	s := &server{config: config, limits: limits, handler: recovering(config), connections: newConnections(limits.connections, config.Logger)}
	if config.WithoutLoop {
		return s, nil
	}
	var err error
	s.loops, err = newLoops(s)
	if err != nil {
		return nil, fmt.Errorf("start the readiness loops (--readiness-loop=false does without): %w", err)
	}
	return s, nil
}

// newFasthttp has the settings that decide how a request is parsed and answered.
func newFasthttp(handler fasthttp.RequestHandler, refuse func(*fasthttp.RequestCtx, error)) *fasthttp.Server {
	return &fasthttp.Server{
		Handler: handler, ErrorHandler: refuse, Logger: silent{},
		ReadBufferSize: maxHeadBytes, MaxRequestBodySize: maxBodyBytes,
		NoDefaultServerHeader: true, NoDefaultContentType: true, DisablePreParseMultipartForm: true,
		SecureErrorLogMessage: true, CloseOnShutdown: true,
		Concurrency: math.MaxInt32, // The limit is in connections, which also counts those in a loop.
	}
}

func (s *server) run(ctx context.Context) error {
	goroutines := newFasthttp(s.handler, func(request *fasthttp.RequestCtx, err error) { s.config.Refuse(request, pageFor(err)) })
	goroutines.ReadTimeout = s.limits.read
	goroutines.WriteTimeout = s.limits.write
	goroutines.IdleTimeout = s.limits.idle
	goroutines.ConnState = noteState

	group, running := errgroup.WithContext(ctx)
	serve := func(source net.Listener) {
		group.Go(func() error {
			if err := goroutines.Serve(&listener{source, s.connections}); err != nil {
				return err
			}
			return net.ErrClosed
		})
	}
	// Closing a listener ends Serve even if it has not begun, which Shutdown would not.
	serveUntilStop := func(source net.Listener) {
		context.AfterFunc(running, func() { _ = source.Close() })
		serve(source)
	}
	if s.loops == nil {
		serveUntilStop(s.config.Listener)
	} else {
		serve(s.loops.handedOver)
		group.Go(func() error { return s.loops.run(running) })
	}
	if s.config.Encrypted != nil {
		serveUntilStop(s.config.Encrypted)
	}
	err := group.Wait()
	s.stop(goroutines)
	if ctx.Err() == nil {
		return fmt.Errorf("accept visitors: %w", err)
	}
	return nil
}

func (s *server) stop(goroutines *fasthttp.Server) {
	closeSilent := time.AfterFunc(silentGrace, func() { s.connections.closeWhere(func(c *conn) bool { return !c.sentData.Load() }) })
	defer closeSilent.Stop()
	closeAll := time.AfterFunc(stopTimeout, func() { s.connections.closeWhere(func(*conn) bool { return true }) })
	defer closeAll.Stop()
	// With its connection closed, a request lasts only as long as its lookup, which is bounded.
	// The only error is that a listener is closed already.
	_ = goroutines.Shutdown()
}
