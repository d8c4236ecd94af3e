package servers

import (
	"io"
	"net"
	"time"
)

// drainLimit bounds the wait for a server to notice that its client has left.
const drainLimit = time.Minute

// shield passes connections on to a server, and never resets one. clickhouse-local
// aborts on a reset during the handshake, which any cancelled dial or killed client can cause.
func shield(listener net.Listener, server *net.TCPAddr) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go passOn(client, server)
	}
}

func passOn(client net.Conn, address *net.TCPAddr) {
	defer client.Close()
	server, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.CloseWrite()
		_ = server.SetReadDeadline(time.Now().Add(drainLimit))
	}()
	_, _ = io.Copy(client, server)
	// Closing with anything unread would send a reset.
	_, _ = io.Copy(io.Discard, server)
}
