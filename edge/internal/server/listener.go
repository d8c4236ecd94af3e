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

// listener knows its open connections, so that a stop need not wait for those that fasthttp would.
type listener struct {
	net.Listener
	logger     *slog.Logger
	failureLog rate.Sometimes

	mu   sync.Mutex
	open map[*conn]struct{}
}

// Accept outlasts a passing failure, such as a lack of file descriptors, that would end fasthttp.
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
		var passing interface{ Temporary() bool }
		if !errors.As(err, &passing) || !passing.Temporary() {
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
