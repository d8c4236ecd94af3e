package node

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"syscall"
)

// listener is a bound address, and the URL that reaches it from this machine.
type listener struct {
	net.Listener
	url string
}

func (c *cleanup) listen(flag, address string) (listener, error) {
	bound, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return listener{}, fmt.Errorf("the address %s is already in use: stop what listens there, or choose another with %s", address, flag)
	case errors.Is(err, fs.ErrPermission):
		return listener{}, fmt.Errorf("no permission to listen on %s: choose a port above 1023 with %s", address, flag)
	case err != nil:
		return listener{}, fmt.Errorf("%s must be HOST:PORT, with an address of this machine: %w", flag, err)
	}
	c.add(func() { _ = bound.Close() }) // Its server has usually closed it by then.
	host, _, _ := net.SplitHostPort(address)
	_, port, _ := net.SplitHostPort(bound.Addr().String())
	if isWildcard(address) {
		host = "127.0.0.1"
	}
	return listener{bound, "http://" + net.JoinHostPort(host, port)}, nil
}
