package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var loopback = Guard{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// Nothing here is dialled.
func TestTheGuardLetsOnlyPublicAddressesPass(t *testing.T) {
	for want, addresses := range map[error]string{
		nil: "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34",
		ErrNotPublic: `0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.1 192.0.2.1 198.18.0.1
			224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 ff02::1 2001:db8::1 2001::1
			::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := (Guard{}).Check(netip.MustParseAddr(address)); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", address, err, want)
			}
		}
	}
	office := Guard{netip.MustParsePrefix("10.1.0.0/16")}
	for address, want := range map[string]error{"10.1.2.3": nil, "::ffff:10.1.2.3": nil, "10.2.0.1": ErrNotPublic, "127.0.0.1": ErrNotPublic} {
		if err := office.Check(netip.MustParseAddr(address)); !errors.Is(err, want) {
			t.Errorf("%s with one network allowed: got %v, want %v", address, err, want)
		}
	}
}

func TestAURLThatCanNeverPassIsRefusedEarly(t *testing.T) {
	for _, address := range []string{"http://127.0.0.1:9/", "http://[::1]/", " http://LOCALHOST./", "https://a.localhost/", "http://user@127.0.0.1/"} {
		if !errors.Is(Guard{}.CheckURL(address), ErrNotPublic) || loopback.CheckURL(address) != nil {
			t.Errorf("%q is misjudged", address)
		}
	}
	if err := (Guard{}).CheckURL("https://hooks.example/"); err != nil {
		t.Errorf("a name was refused: %v", err)
	}
}

func get(t *testing.T, guard Guard, address string) (Answer, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	client := New(guard, "test")
	defer client.http.CloseIdleConnections()
	return client.Do(request)
}

func TestTheAddressThatIsDialledCounts(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for _, address := range []string{server.URL, byName} {
		if _, err := get(t, nil, address); !errors.Is(err, ErrNotPublic) || calls.Load() > 0 {
			t.Errorf("%s: %v, after %d calls", address, err, calls.Load())
		}
	}
	if answer, err := get(t, loopback, server.URL); err != nil || !answer.OK() {
		t.Errorf("with loopback allowed: %+v, %v", answer, err)
	}
}

func TestAnAnswerIsBoundedAndLeadsNowhere(t *testing.T) {
	routes := http.NewServeMux()
	routes.Handle("/moved", http.RedirectHandler("/endless", http.StatusTemporaryRedirect))
	routes.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	routes.HandleFunc("/secret/headers", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Long", strings.Repeat("a", 1<<20)) })
	routes.HandleFunc("/secret/hangs", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	routes.HandleFunc("/secret/closes", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(routes)
	defer server.Close()

	if answer, err := get(t, loopback, server.URL+"/moved"); err != nil || answer.Status != http.StatusTemporaryRedirect {
		t.Errorf("a redirect gave %d, %v", answer.Status, err)
	}
	if answer, err := get(t, loopback, server.URL+"/endless"); err != nil || len(answer.Body) != maxAnswerBytes {
		t.Errorf("an endless answer gave %d bytes, %v", len(answer.Body), err)
	}
	for path, want := range map[string]string{"headers": "64 KiB of headers", "closes": "closed the connection"} {
		if _, err := get(t, loopback, server.URL+"/secret/"+path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", path, err)
		}
	}
	impatient := New(loopback, "test")
	impatient.http.Timeout = 20 * time.Millisecond
	request := httptest.NewRequest(http.MethodGet, server.URL+"/secret/hangs", nil)
	request.RequestURI = ""
	if _, err := impatient.Do(request); err == nil || !strings.Contains(err.Error(), "did not answer within") {
		t.Errorf("a receiver that hangs: %v", err)
	}
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Fri, 01 May 2026 13:00:00 GMT": time.Hour, "Fri, 01 May 2026 11:00:00 GMT": 0, "": 0, "-5": 0, "soon": 0,
	} {
		if got := retryAfter(value, now); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}
