//go:build servers

package e2e

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"waypost/internal/testing/rig"
)

// The native protocol sends a statement's text as it is. Only an insert lists a table's columns like this.
var insertOfClicks, insertOfProgress = []byte(".pending (domain"), []byte(".marks (origin")

// The states of a relay, in the order in which it goes through them.
const (
	passing int32 = iota
	armed
	sawClicks
	holding
)

// relay stands in front of a ClickHouse. Once armed, it lets an insert of clicks through, and
// from then on no insert of progress.
type relay struct {
	address string
	state   atomic.Int32
}

func startRelay(t *testing.T, server string) *relay {
	listener, err := net.Listen("tcp", rig.AnyPort)
	check(t, err)
	r := &relay{address: listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(client, server) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return r
}

func (r *relay) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	var recent []byte // ends with the latest read, so that a statement is found across two
	for chunk := make([]byte, 32<<10); ; {
		n, err := client.Read(chunk)
		if err != nil {
			return
		}
		recent = append(recent[max(0, len(recent)-len(insertOfProgress)+1):], chunk[:n]...)
		if bytes.Contains(recent, insertOfClicks) {
			r.state.CompareAndSwap(armed, sawClicks)
		}
		if bytes.Contains(recent, insertOfProgress) && r.state.Load() >= sawClicks {
			r.state.Store(holding)
			_, _ = io.Copy(io.Discard, client)
			return
		}
		if _, err := server.Write(chunk[:n]); err != nil {
			return
		}
	}
}
