//go:build amd64 || arm64

package server

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"waypost/internal/base/descriptors"
	"waypost/internal/base/handover"
)

// acceptsInTurn is how many connections a loop accepts before the next loop has its turn.
const acceptsInTurn = 32

// loops share a listening socket. They take turns at it, so that a new connection wakes only one of them.
type loops struct {
	*server
	guard      *descriptors.Listener
	socket     int
	all        []*loop
	handedOver *handover.Listener
}

// newLoops takes the server's listener over. It returns nil if that is not a bare socket.
func newLoops(s *server) (*loops, error) {
	guard, bare := s.config.Listener.(*descriptors.Listener)
	if !bare {
		return nil, nil
	}
	// With the original closed, Go's own poller no longer wakes for each connection.
	defer func() { _ = guard.Close() }()
	socket, err := duplicate(guard)
	if err != nil {
		return nil, err
	}
	shared := &loops{server: s, guard: guard, socket: socket, handedOver: handover.New(guard.Addr())}
	if err := shared.open(); err != nil {
		shared.close()
		return nil, err
	}
	return shared, nil
}

func (shared *loops) open() error {
	// A connection is accepted once its request has come, or after a second. Accepted sockets inherit TCP_NODELAY.
	for _, option := range []int{unix.TCP_DEFER_ACCEPT, unix.TCP_NODELAY} {
		if err := unix.SetsockoptInt(shared.socket, unix.IPPROTO_TCP, option, 1); err != nil {
			return os.NewSyscallError("setsockopt", err)
		}
	}
	for lane := range runtime.GOMAXPROCS(0) {
		l, err := newLoop(shared, lane)
		if err != nil {
			return err
		}
		shared.all = append(shared.all, l)
		if err := l.watch(unix.EPOLL_CTL_ADD, shared.socket, unix.EPOLLONESHOT); err != nil {
			return err
		}
	}
	return shared.all[0].giveTurn()
}

func (shared *loops) close() {
	for _, l := range shared.all {
		_ = l.poller.Close()
	}
	_ = unix.Close(shared.socket)
	_ = shared.handedOver.Close()
}

// run returns when ctx has ended and no loop has a connection left.
func (shared *loops) run(ctx context.Context) error {
	defer shared.close()
	var running sync.WaitGroup
	for _, l := range shared.all {
		running.Go(func() { l.run(ctx) })
	}
	running.Wait()
	return ctx.Err()
}

// giveTurn has the loop woken once, when a connection is waiting.
func (l *loop) giveTurn() error {
	return l.watch(unix.EPOLL_CTL_MOD, l.socket, unix.EPOLLIN|unix.EPOLLONESHOT)
}

// accept takes the waiting connections, passes the turn on, and then reads them.
func (l *loop) accept(now time.Time) {
	arrivals := l.arrivals[:]
	count := 0
	var err error
	for count < len(arrivals) && err == nil {
		arrivals[count].socket, arrivals[count].peer, err = acceptFrom(l.socket)
		if err == nil {
			count++
		}
	}
	// Passing the turn fails only once the loops have stopped.
	next := l.all[(l.lane+1)%len(l.all)]
	if err == nil || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ECONNABORTED) {
		_ = next.giveTurn()
	} else {
		// The cause may pass, such as a lack of file descriptors.
		l.connections.logAcceptFailure(err)
		time.AfterFunc(acceptPause, func() { _ = next.giveTurn() })
	}
	firstReserved := descriptors.FirstReserved()
	for i := range count {
		v := &arrivals[i]
		if uint64(v.socket) >= firstReserved {
			closeSocket(v.socket)
			l.guard.LogRefusal()
			continue
		}
		if !l.connections.admit() {
			// Closing a socket with unread data would reset it.
			_, _ = receive(v.socket, l.batch.room())
			_, _ = send(v.socket, tooMany, 0)
			closeSocket(v.socket)
			continue
		}
		// The request has usually come already, and many connections end with its answer. Those are never watched.
		l.read(v, now)
	}
}

// duplicate gives a second descriptor for a socket, which outlives the first.
func duplicate(original syscall.Conn) (socket int, err error) {
	raw, err := original.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(descriptor uintptr) { socket, err = unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, 0) })
	if closed != nil {
		return 0, closed
	}
	return socket, os.NewSyscallError("fcntl", err)
}
