package node

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

// publicListener closes the connections that would take the last file descriptors, which the logs,
// the stores and the other listeners need.
type publicListener struct {
	net.Listener
	logger     *slog.Logger
	refusalLog rate.Sometimes
}

// listenPublic is listen for an address that visitors connect to.
func (n *node) listenPublic(flag, address string) (listener, error) {
	bound, err := n.listen(flag, address)
	if err != nil {
		return listener{}, err
	}
	bound.Listener = &publicListener{Listener: bound.Listener, logger: n.Logger, refusalLog: rate.Sometimes{Interval: 10 * time.Second}}
	return bound, nil
}

func (l *publicListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !holdsReserved(conn) {
			return conn, err
		}
		_ = conn.Close()
		l.refusalLog.Do(func() {
			l.logger.Warn("closing visitors' new connections, since few file descriptors are left: raise the limit on open files (ulimit -n)")
		})
	}
}

// checkDescriptors fails if the process cannot open another file.
func checkDescriptors() error {
	file, err := os.Open(os.DevNull)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return fmt.Errorf("out of file descriptors: %w", err)
	}
	if err == nil {
		_ = file.Close()
	}
	return nil
}
