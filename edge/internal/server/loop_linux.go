//go:build amd64 || arm64

package server

import (
	"context"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	eventsAtOnce = 512
	// sweepsInIdle is how often a loop looks for idle connections within their time-out.
	sweepsInIdle = 15
)

// visitor is a connection that a loop holds. It is always between requests, with nothing unread or unsent.
type visitor struct {
	socket    int
	peer      netip.Addr
	idleSince time.Time
	watched   bool
}

// loop answers the connections of one epoll instance. Go's own poller watches that instance, so the loop
// waits as any goroutine does, without a thread of its own.
type loop struct {
	*loops
	lane     int
	poller   *os.File
	raw      syscall.RawConn
	exchange *exchange
	events   [eventsAtOnce]unix.EpollEvent
	arrivals [acceptsInTurn]visitor
	batch    batch

	// mu is held for a whole round. Only a connection that is coming back competes for it.
	mu sync.Mutex
	// visitors is nil once the loop has stopped.
	visitors map[int]*visitor
}

func newLoop(shared *loops, lane int) (*loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// os.NewFile has Go's poller watch only a descriptor that does not block.
	if err := unix.SetNonblock(epoll, true); err != nil {
		closeSocket(epoll)
		return nil, os.NewSyscallError("fcntl", err)
	}
	l := &loop{
		loops: shared, lane: lane, poller: os.NewFile(uintptr(epoll), "epoll"),
		exchange: newExchange(uint64(lane), shared.handler), visitors: map[int]*visitor{},
	}
	l.raw, err = l.poller.SyscallConn()
	if err == nil {
		err = l.poller.SetReadDeadline(time.Time{}) // It fails if Go's poller has refused the descriptor.
	}
	if err != nil {
		_ = l.poller.Close()
		return nil, err
	}
	return l, nil
}

func (l *loop) watch(operation, socket int, events uint32) (err error) {
	event := unix.EpollEvent{Events: events, Fd: int32(socket)}
	closed := l.raw.Control(func(epoll uintptr) { err = unix.EpollCtl(int(epoll), operation, socket, &event) })
	if closed != nil {
		return closed
	}
	return os.NewSyscallError("epoll_ctl", err)
}

func (l *loop) run(ctx context.Context) {
	stopWatching := context.AfterFunc(ctx, func() { _ = l.poller.SetReadDeadline(time.Now()) })
	defer stopWatching()
	for {
		_ = l.poller.SetReadDeadline(time.Now().Add(l.limits.idle / sweepsInIdle))
		if ctx.Err() != nil { // After the line above, which could undo the deadline that ctx has set.
			break
		}
		// Read waits for a new event whenever a round returns false. It fails at the deadline.
		for l.raw.Read(l.round) == nil {
			runtime.Gosched()
		}
		l.closeIdle(time.Now().Add(-l.limits.idle))
	}
	l.stop()
}

// round serves the sockets that are ready. It reports whether some may still be, although no new event will say so.
func (l *loop) round(epoll uintptr) (more bool) {
	ready := l.events[:readyEvents(epoll, l.events[:])]
	if len(ready) == 0 {
		return false
	}
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range ready {
		if v := l.visitors[int(event.Fd)]; v != nil {
			l.read(v, now)
			more = more || v.watched && event.Events&unix.EPOLLRDHUP != 0 // The end of the stream is still unread.
		} else if int(event.Fd) == l.socket {
			l.accept(now)
		}
	}
	l.answerBatch(now)
	return more || len(ready) == len(l.events)
}

func (l *loop) keep(socket int, peer netip.Addr, now time.Time) error {
	if err := l.watch(unix.EPOLL_CTL_ADD, socket, unix.EPOLLIN|unix.EPOLLRDHUP); err != nil {
		return err
	}
	l.visitors[socket] = &visitor{socket: socket, peer: peer, idleSince: now, watched: true}
	return nil
}

// unwatch does not leave this to the close, since the socket lives on if it has a second descriptor.
func (l *loop) unwatch(v *visitor) {
	if v.watched {
		_ = l.watch(unix.EPOLL_CTL_DEL, v.socket, 0)
		delete(l.visitors, v.socket)
		v.watched = false
	}
}

func (l *loop) drop(v *visitor) {
	l.unwatch(v)
	l.connections.release()
	closeSocket(v.socket)
}

func (l *loop) closeIdle(since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range l.visitors {
		if v.idleSince.Before(since) {
			l.drop(v)
		}
	}
}

// stop answers the requests that have arrived, and closes every connection.
func (l *loop) stop() {
	_ = l.raw.Control(func(epoll uintptr) { l.round(epoll) })
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, v := range l.visitors {
		l.read(v, now)
	}
	l.answerBatch(now)
	for _, v := range l.visitors {
		l.drop(v)
	}
	l.visitors = nil
}
