//go:build amd64 || arm64

package server

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// socket reads and writes a TCP connection more cheaply than net does. Its calls never block, so
// the scheduler need not be told of them, and recvfrom and sendto skip the kernel's checks for files.
type socket struct {
	raw syscall.RawConn
	// The state of the read or write in progress.
	buffer []byte
	done   int
	errno  syscall.Errno
	// tryReceive and trySend, bound once because making a method value allocates.
	receive, send func(fd uintptr) bool
}

func streamOf(conn net.Conn) io.ReadWriter {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{raw: raw}
	s.receive, s.send = s.tryReceive, s.trySend
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	s.buffer, s.done, s.errno = p, 0, 0
	n, err := s.finish("recvfrom", s.raw.Read(s.receive))
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.buffer, s.done, s.errno = p, 0, 0
	return s.finish("sendto", s.raw.Write(s.send))
}

func (s *socket) finish(call string, err error) (int, error) {
	s.buffer = nil
	if err == nil && s.errno != 0 {
		err = os.NewSyscallError(call, s.errno)
	}
	return s.done, err
}

// tryReceive and trySend return false to wait until the socket is ready.
func (s *socket) tryReceive(fd uintptr) bool {
	s.call(syscall.SYS_RECVFROM, fd, 0)
	return s.errno != syscall.EAGAIN
}

func (s *socket) trySend(fd uintptr) bool {
	s.errno = 0
	for s.errno == 0 && s.done < len(s.buffer) {
		s.call(syscall.SYS_SENDTO, fd, syscall.MSG_NOSIGNAL)
	}
	return s.errno != syscall.EAGAIN
}

func (s *socket) call(number, fd, flags uintptr) {
	rest := s.buffer[s.done:]
	for {
		n, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(rest))), uintptr(len(rest)), flags, 0, 0)
		s.errno = errno
		if errno == 0 {
			s.done += int(n)
		}
		if errno != syscall.EINTR {
			return
		}
	}
}
