package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	headTimeout  = 10 * time.Second
	readTimeout  = 30 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
	stopTimeout  = 10 * time.Second
)

// Serve answers until ctx ends, and then finishes the requests that it has begun.
func (a *API) Serve(ctx context.Context, listener net.Listener) error {
	var unused sync.Map // connections that have sent nothing yet
	server := &http.Server{
		Handler:           a,
		ReadHeaderTimeout: headTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		// Well above the API's limit, since net/http's own 431 does not name it.
		MaxHeaderBytes: 2 * maxHeadBytes,
		ErrorLog:       slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
		ConnContext:    a.connections.accept,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateNew {
				unused.Store(conn, nil)
			} else {
				unused.Delete(conn)
			}
			if state == http.StateClosed {
				a.connections.forget(conn)
			}
		},
	}
	// Browsers and pools open spare connections, for each of which Shutdown would wait five seconds.
	server.RegisterOnShutdown(func() {
		for conn := range unused.Range {
			_ = conn.(net.Conn).Close()
		}
	})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		_ = server.Close()
		return fmt.Errorf("serve the API: %w", err)
	case <-ctx.Done():
	}
	close(a.stopping)
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := server.Shutdown(stopping); err != nil {
		a.logger.Warn("cut off API requests that did not finish", "after", stopTimeout)
		_ = server.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the API: %w", err)
	}
	return ctx.Err()
}
