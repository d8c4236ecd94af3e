//go:build !linux || !(amd64 || arm64)

package server

import (
	"io"
	"net"
)

func streamOf(conn net.Conn) io.ReadWriter { return conn }
