//go:build amd64 || arm64

package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"waypost/internal/base/descriptors"
	"waypost/internal/testing/testkit"
)

func TestAConnectionGoesBackToItsLoopAfterAMiss(t *testing.T) {
	f := start(t, false, usualLimits)
	c := f.dial()
	// The first request is a miss, so that it makes no difference whether it has come when the connection is accepted.
	c.send(get("/miss")).expect(http.StatusOK)
	const hits = 3 * requestsBeforeReturn
	for range hits {
		c.send(get("/hit")).expect(http.StatusOK)
	}
	if got, want := f.inLoop.Load(), int64(1+hits-requestsBeforeReturn); got != want {
		t.Errorf("the loop answered %d requests, want %d", got, want)
	}
}

// Going back takes a new descriptor and frees the old one for another visitor, so it could use up the whole reserve.
func TestAConnectionDoesNotGoBackUnderAReservedDescriptor(t *testing.T) {
	f := start(t, false, usualLimits)
	c := f.dial()
	c.send(get("/miss")).expect(http.StatusOK)
	reserveEveryFreeDescriptor(t)
	for range 2 * requestsBeforeReturn {
		c.send(get("/hit")).expect(http.StatusOK)
	}
	if answered := f.inLoop.Load(); answered != 0 {
		t.Errorf("the loop answered %d requests", answered)
	}
}

// reserveEveryFreeDescriptor lowers the whole process's limit, so the test must not be parallel.
func reserveEveryFreeDescriptor(t *testing.T) {
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: min(usual.Cur, 1024), Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &usual) })
	for {
		file, err := os.Open(os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		if uint64(file.Fd()) >= descriptors.FirstReserved() {
			return
		}
	}
}

func TestALoopClosesAConnectionThatEndsWithItsRequest(t *testing.T) {
	f := start(t, false, usualLimits)
	for range 50 {
		c := f.dial()
		c.send(get("/hit")).expect(http.StatusOK)
		_ = c.send(get("/hit")).Conn.(*net.TCPConn).CloseWrite()
		c.expect(http.StatusOK)
		c.expectEnd()
	}
	f.awaitOpen(0)
}

var dateLine = regexp.MustCompile(`\r\nDate: [^\r]*`)

// play has the server read exactly these pieces, and returns all that it answered and handled.
// A socket of packets keeps the pieces apart, which TCP would not.
func (f *fixture) play(t *testing.T, pieces []string) (answers string, handled []string) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	peer := netip.MustParseAddr("192.0.2.1")
	served := socketConn{os.NewFile(uintptr(pair[0]), "served"), &net.TCPAddr{IP: peer.AsSlice()}}
	visitor := os.NewFile(uintptr(pair[1]), "visitor")
	defer visitor.Close()
	_ = visitor.SetDeadline(time.Now().Add(testkit.Patience))
	for _, piece := range pieces {
		if _, err := visitor.WriteString(piece); err != nil {
			t.Fatal(err)
		}
	}
	if err := unix.Shutdown(pair[1], unix.SHUT_WR); err != nil {
		t.Fatal(err)
	}
	f.mu.Lock()
	f.handled = nil
	f.mu.Unlock()
	if f.loops == nil {
		f.offered.Offer(t.Context(), served)
	} else {
		f.loops.all[0].takeBack(served, peer)
		_ = served.Close()
	}
	var all strings.Builder
	packet := make([]byte, 64<<10)
	// Linux looks for a packet and then for a close. If both come in between, it reports the end too early.
	// So only a second end is the real one.
	for ends := 0; ends < 2; {
		n, err := visitor.Read(packet)
		all.Write(packet[:n])
		switch {
		case errors.Is(err, io.EOF):
			ends++
		case errors.Is(err, unix.ECONNRESET): // The server closed with pieces unread. Its answers can still be read.
		case err != nil:
			t.Fatal(err)
		}
	}
	return dateLine.ReplaceAllString(all.String(), ""), f.notes()
}

// compareInBatch takes the pieces for several visitors' requests, which must not affect one another.
func compareInBatch(t *testing.T, f *fixture, pieces []string) {
	var together []call
	for i, piece := range pieces {
		if isOneHead([]byte(piece)) {
			together = append(together, call{request: []byte(piece), peer: netip.AddrFrom4([4]byte{192, 0, 2, byte(i)})})
		}
	}
	alone := slices.Clone(together)
	describe := func(c call) string {
		return fmt.Sprint(c.answered, c.keepAlive, dateLine.ReplaceAllString(string(c.response), ""))
	}
	e := newExchange(0, f.handler)
	e.answer(together)
	for i := range alone {
		e.answer(alone[i : i+1])
		if got, want := describe(together[i]), describe(alone[i]); got != want {
			t.Errorf("%q in a batch: %q\nalone: %q", alone[i].request, got, want)
		}
	}
}

// FuzzBothPaths sends the same bytes to a loop and to a goroutine. They are split at each '|'.
func FuzzBothPaths(f *testing.F) {
	hit, miss := get("/hit"), get("/miss")
	for _, seed := range []string{
		hit, hit + hit, hit + "|" + hit, hit + "|" + miss + "|" + hit, hit + "|" + get("/panic") + "|" + hit,
		get("/peer") + "|" + get("/peer") + "|" + get("/peer", "Connection: close") + "|" + get("/peer"),
		miss + strings.Repeat("|"+hit, requestsBeforeReturn+2),
		"GE|T /hit HTTP/1.1\r\nHost: a\r\n\r|\n" + hit, hit + "\r\n|" + hit, hit + "|\r\n", hit + "|GET /hit HTTP/1.1\r\nHo",
		"HEAD /hit HTTP/1.1\r\nHost: a\r\n\r\n|" + hit, "GET /hit HTTP/1.1\r\n\r\n|" + hit,
		"GET /hit HTTP/1.0\r\n\r\n|" + hit, "GET /hit HTTP/1.0\r\nConnection: keep-alive\r\n\r\n|" + hit,
		"GET /hit HTTP/1.1\nHost: a\n\n" + hit, "GET /hit HTTP/1.1\r\nHost: a\r\n \r\nX: y\r\n\r\n",
		get("/hit", "Connection: close") + "|" + hit, get("/miss", "Connection: close") + "|" + hit,
		get("/hit", "Content-Length: 3") + "|abc" + hit, get("/hit", "Content-Length: 0") + "|" + hit, get("/hit", "Content-Length: 99999"),
		get("/hit", "Transfer-Encoding: chunked") + "|1\r\na\r\n0\r\n\r\n|" + hit, get("/hit", "Transfer-Encoding: identity") + "|" + hit,
		get("/hit", "Expect: 100-continue") + "|" + hit, get("/hit", "Expect: 100-continue", "Content-Length: 1") + "|a",
		get("/hit", "Bad header") + "|" + hit, get("http://[bad/") + "|" + hit, get("/ho|ld"),
		"POST /hit HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nab|" + hit,
	} {
		f.Add(seed)
	}
	looped, plain := start(f, false, usualLimits), start(f, true, usualLimits)
	f.Fuzz(func(t *testing.T, sent string) {
		pieces := strings.FieldsFunc(sent, func(r rune) bool { return r == '|' })
		// The socket must hold every piece, and each must fit the buffer that reads it.
		if len(sent) >= loopHeadBytes || len(pieces) > 64 {
			return
		}
		whole := strings.Join(pieces, "")
		if strings.Contains(whole, "/big") || strings.Contains(whole, "/hold") {
			return // The first answer would not fit in a packet, and the second would never come.
		}
		before := looped.inLoop.Load()
		got, gotHandled := looped.play(t, pieces)
		want, wantHandled := plain.play(t, pieces)
		if got != want || !slices.Equal(gotHandled, wantHandled) {
			t.Errorf("with a loop:\n%q\n%q\nwithout:\n%q\n%q", got, gotHandled, want, wantHandled)
		}
		if strings.HasPrefix(sent, hit+"|") && looped.inLoop.Load() == before {
			t.Error("the loop has answered nothing")
		}
		compareInBatch(t, looped, pieces)
	})
}
