package autotls

import (
	"context"
	"errors"
	"net"
	"sync"
)

// Listener accepts both a plain listener's connections and those that the HTTPS server hands over.
type Listener struct {
	net.Listener
	arrivals chan arrival
	closed   chan struct{}
	close    func()
}

type arrival struct {
	conn net.Conn
	err  error
}

// Join wraps a plain listener. Closing the result closes that listener too.
func Join(plain net.Listener) *Listener {
	l := &Listener{Listener: plain, arrivals: make(chan arrival), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	go func() {
		for {
			conn, err := plain.Accept()
			if errors.Is(err, net.ErrClosed) {
				l.close()
				return
			}
			accepted := l.pass(context.Background(), arrival{conn, err})
			if !accepted && conn != nil {
				_ = conn.Close()
			}
		}
	}()
	return l
}

func (l *Listener) offer(ctx context.Context, conn net.Conn) bool {
	return l.pass(ctx, arrival{conn: conn})
}

// pass waits until Accept takes next, and reports whether it did.
func (l *Listener) pass(ctx context.Context, next arrival) bool {
	select {
	case l.arrivals <- next:
		return true
	case <-l.closed:
	case <-ctx.Done():
	}
	return false
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.arrivals:
		return next.conn, next.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.close()
	return l.Listener.Close()
}
