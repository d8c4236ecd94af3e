package natsd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
)

// maxSocketPath is the longest socket path that every supported OS allows.
const maxSocketPath = 100

// ServeSocket lets other processes in through a Unix socket, where they sign in as usual.
// The caller must hold the socket's folder, since a socket left by a crash is replaced.
func (s *Server) ServeSocket(path string) (stop func(), err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := viaShortPath(path, func(path string) (net.Listener, error) { return net.Listen("unix", path) })
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			outside, err := listener.Accept()
			if err != nil {
				return
			}
			inside, err := s.InProcessConn()
			if err != nil {
				_ = outside.Close()
				continue
			}
			go relay(inside, outside)
			go relay(outside, inside)
		}
	}()
	return func() { _, _ = listener.Close(), os.Remove(path) }, nil
}

func relay(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

// DialSocket reaches the server of another process.
func DialSocket(path string, root secret.Root) mesh.Dialer {
	return func(origin mesh.Region, options ...nats.Option) (*nats.Conn, error) {
		return nats.Connect("", append(options, nats.InProcessServer(socket(path)), Login(root, origin.ID))...)
	}
}

type socket string

func (s socket) InProcessConn() (net.Conn, error) {
	return viaShortPath(string(s), func(path string) (net.Conn, error) { return net.Dial("unix", path) })
}

// viaShortPath avoids the limit on the length of a socket's path, with a temporary symlink to its folder.
func viaShortPath[T any](path string, open func(string) (T, error)) (opened T, err error) {
	if len(path) <= maxSocketPath {
		return open(path)
	}
	temporary, err := os.MkdirTemp("", "waypost")
	if err != nil {
		return opened, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	shortcut := filepath.Join(temporary, "d")
	if err := os.Symlink(filepath.Dir(path), shortcut); err != nil {
		return opened, fmt.Errorf("the path %s is too long for a socket: %w", path, err)
	}
	return open(filepath.Join(shortcut, filepath.Base(path)))
}
