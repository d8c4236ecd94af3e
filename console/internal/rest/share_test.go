package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/testing/testkit"
	pb "waypost/proto"
)

// pipeServer serves on in-memory connections, so that synctest controls their deadlines. A key is its owner's name.
type pipeServer struct {
	t       *testing.T
	conns   chan net.Conn
	close   func()
	revoked atomic.Bool
}

func (s *pipeServer) Accept() (net.Conn, error) {
	if conn, open := <-s.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s *pipeServer) Close() error {
	s.close()
	return nil
}

func (s *pipeServer) Addr() net.Addr { return &net.TCPAddr{} }

type note struct {
	Text string `json:"text"`
}

func newPipeServer(t *testing.T) *pipeServer {
	s := &pipeServer{t: t, conns: make(chan net.Conn)}
	s.close = sync.OnceFunc(func() { close(s.conns) })
	a := New(Config{
		Logger: testkit.Logger(t), Admits: func(access.Principal) bool { return !s.revoked.Load() },
		Authenticate: func(_ context.Context, token string) (access.Principal, error) {
			return access.Principal{Owner: token, Scope: pb.Scope_SCOPE_READ}, nil
		},
	})
	Add(a, Route{Pattern: "POST /upload", ID: "upload", Action: access.Read, Upload: true}, func(ctx context.Context, _ access.Principal, _ *struct{}) (*struct{}, error) {
		body, _ := Upload(ctx)
		_, err := io.Copy(io.Discard, body)
		return nil, err
	})
	Add(a, Route{Pattern: "POST /note", ID: "note", Action: access.Read}, WithBody(func(_ context.Context, _ access.Principal, n note) (int, error) { return len(n.Text), nil }))
	Add(a, Route{Pattern: "GET /large", ID: "large", Action: access.Read}, Plain(func(context.Context, access.Principal) (string, error) { return strings.Repeat("a", 3<<20), nil }))
	testkit.Run(t, func(ctx context.Context) error { return a.Serve(ctx, s) })
	return s
}

func (s *pipeServer) dial() net.Conn {
	near, far := net.Pipe()
	s.t.Cleanup(func() { _ = near.Close() })
	s.conns <- far
	return near
}

// send begins a request, and returns once the server has taken what it will.
func (s *pipeServer) send(owner, route string, length int, body string) net.Conn {
	conn := s.dial()
	go func() {
		_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", route, owner, length, body)
	}()
	synctest.Wait()
	return conn
}

func expectAnswer(t *testing.T, conn net.Conn, within time.Duration, status int, part string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(within))
	start := make([]byte, 4096)
	n, err := conn.Read(start)
	if got := string(start[:n]); !strings.HasPrefix(got, fmt.Sprint("HTTP/1.1 ", status)) || !strings.Contains(got, part) {
		t.Errorf("got %.500q, %v, want %d with %q", got, err, status, part)
	}
}

func TestAnUploadMustKeepMoving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		feed := func(piece int) net.Conn {
			conn := s.send("ana", "POST /upload", 100*piece, "")
			go func() {
				for range 100 {
					if _, err := conn.Write(make([]byte, piece)); err != nil {
						return
					}
					time.Sleep(time.Second)
				}
			}()
			return conn
		}
		stalled, trickling, slow := s.send("ana", "POST /upload", 100, "a"), feed(10), feed(2*minUploadRate)
		expectAnswer(t, stalled, readTimeout+time.Second, http.StatusRequestTimeout, "stalled")
		expectAnswer(t, trickling, time.Second, http.StatusRequestTimeout, "4 KiB a second")
		expectAnswer(t, slow, 100*time.Second, http.StatusNoContent, "")
		time.Sleep(2 * time.Second) // For the feeders to end.
	})
}

func TestRevokingAKeyEndsItsUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		conn := s.send("ana", "POST /upload", 100, "a")
		s.revoked.Store(true)
		expectAnswer(t, conn, time.Second, http.StatusUnauthorized, "revoked")
	})
}

func TestSlowSendersAndReadersHoldOnlyTheirOwnersShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		body := `{"text":"` + strings.Repeat("a", 200_000) + `"}`
		s.send("ana", "POST /note", len(body), body[:10_000])
		s.send("ana", "GET /large", 0, "")
		nextBody, nextAnswer := s.send("ana", "POST /note", len(body), body), s.send("ana", "GET /large", 0, "")
		expectAnswer(t, s.send("ben", "POST /note", len(body), body), time.Millisecond, http.StatusOK, "200000")
		expectAnswer(t, s.send("ben", "GET /large", 0, ""), time.Millisecond, http.StatusOK, "aaa")
		expectAnswer(t, nextBody, patience+time.Second, http.StatusTooManyRequests, "--api-memory")
		expectAnswer(t, nextAnswer, time.Second, http.StatusTooManyRequests, "Retry-After")
		time.Sleep(2 * writeTimeout) // For the server to drop the others.
	})
}

func TestTheOldestConnectionWithoutAKeyMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		known, oldest := s.send("ana", "POST /upload", 1, ""), s.dial()
		for range maxStrangers {
			s.dial()
		}
		_ = oldest.SetReadDeadline(time.Now().Add(time.Second))
		if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("the oldest stranger got %v, want to be closed", err)
		}
		_, _ = known.Write([]byte("a"))
		expectAnswer(t, known, time.Second, http.StatusNoContent, "")
	})
}
