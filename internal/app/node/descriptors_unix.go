//go:build unix

package node

import (
	"net"
	"syscall"
)

// maxReserved bounds the file descriptors that visitors cannot have, which are a quarter of the limit.
const maxReserved = 1024

// holdsReserved reports whether a connection got one of the process's last file descriptors. The system
// always gives out the lowest free number, so nothing needs counting.
func holdsReserved(conn net.Conn) (reserved bool) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return false
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	firstReserved := uint64(limit.Cur - min(limit.Cur/4, maxReserved))                           //nolint:unconvert // It is signed on FreeBSD.
	_ = raw.Control(func(descriptor uintptr) { reserved = uint64(descriptor) >= firstReserved }) // Fails only once conn is closed.
	return reserved
}
