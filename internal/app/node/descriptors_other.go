//go:build !unix

package node

import "net"

// holdsReserved is false on systems that set no limit on a process's sockets.
func holdsReserved(net.Conn) bool { return false }
