//go:build servers

package servers

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// quitter resets its connection after a number of writes.
type quitter struct {
	*net.TCPConn
	writes int
}

func (q *quitter) Write(data []byte) (int, error) {
	n, err := q.TCPConn.Write(data)
	q.writes--
	if q.writes == 0 {
		_ = q.SetLinger(0)
		_ = q.Close()
	}
	return n, err
}

func TestClickHouseOutlivesClientsThatHangUp(t *testing.T) {
	server, err := ClickHouse(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Kill()
	for round := range 150 {
		conn, err := clickhouse.Open(&clickhouse.Options{
			Addr: []string{strings.TrimPrefix(server.URL, "clickhouse://")},
			DialContext: func(_ context.Context, address string) (net.Conn, error) {
				conn, err := net.Dial("tcp", address)
				if err != nil {
					return nil, err
				}
				return &quitter{conn.(*net.TCPConn), 1 + round%3}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		if conn.Exec(t.Context(), "SELECT 1") == nil {
			t.Error("the client did not hang up")
		}
		_ = conn.Close()
	}
	if err := server.ping(t.Context()); err != nil || strings.Contains(server.Process.Output(), "<Fatal>") {
		t.Fatalf("%v\n%s", err, server.outputTail())
	}
}
