package server

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const acceptPause = 50 * time.Millisecond

// listener tracks its open connections, so that a stop can close those that fasthttp would wait for.
type listener struct {
	net.Listener
	logger     *slog.Logger
	failureLog rate.Sometimes

	mu   sync.Mutex
	open map[*conn]struct{}
}

// Accept retries after a temporary failure, such as running out of file descriptors, which would stop fasthttp.
func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err == nil {
			c := &conn{Conn: accepted, stream: streamOf(accepted), listener: l}
			l.mu.Lock()
			l.open[c] = struct{}{}
			l.mu.Unlock()
			return c, nil
		}
		var temporary interface{ Temporary() bool }
		if !errors.As(err, &temporary) || !temporary.Temporary() {
			return nil, err
		}
		l.failureLog.Do(func() { l.logger.Warn("cannot accept a visitor's connection", "error", err) })
		time.Sleep(acceptPause)
	}
}

func (l *listener) closeWhere(matches func(*conn) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.open {
		if matches(c) {
			_ = c.Conn.Close()
		}
	}
}
