package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"
	"github.com/miekg/dns"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// loopbackDNS gives every name the address 127.0.0.1.
func loopbackDNS(t *testing.T) string {
	listener, err := net.Listen("tcp", rig.AnyPort)
	check(t, err)
	server := &dns.Server{Listener: listener, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		answer := new(dns.Msg).SetReply(question)
		if q := question.Question[0]; q.Qtype == dns.TypeA {
			answer.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(127, 0, 0, 1)}}
		}
		_ = w.WriteMsg(answer)
	})}
	go func() { _ = server.ActivateAndServe() }()
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// startPebble runs an ACME authority that validates on these ports. It gives the flags that name it, and its root.
func startPebble(t *testing.T, httpPort, tlsPort int, wrappers ...func(http.Handler) http.Handler) ([]string, *x509.CertPool) {
	check(t, os.Setenv("PEBBLE_VA_NOSLEEP", "1"))
	logger, store := log.New(io.Discard, "", 0), db.NewMemoryStore()
	authority := ca.New(logger, store, "", "ecdsa", 0, 1, map[string]ca.Profile{"default": {}})
	front := wfe.New(logger, store, va.New(logger, httpPort, tlsPort, false, loopbackDNS(t), store), authority, nil, false, false, 1, 1)
	handler := front.Handler()
	for _, wrap := range wrappers {
		handler = wrap(handler)
	}
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	trusted := filepath.Join(t.TempDir(), "pebble.pem")
	check(t, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(authority.GetRootCert(0).Cert)
	return []string{"--acme-directory", server.URL + wfe.DirectoryPath, "--acme-ca", trusted}, roots
}

func TestTwoDomainFlagsSetUpHTTPS(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	plain, err := rig.FreeAddress()
	check(t, err)
	encrypted, err := rig.FreeAddress()
	check(t, err)
	authority, roots := startPebble(t, plain.Port, encrypted.Port)
	system := ownSystem(t, append(authority, "--domain", "go.example", "--console-domain", "links.example",
		"--http-listen", plain.String(), "--https-listen", encrypted.String())...)

	public := client.New("https://links.example", system.AdminKey)
	public.HTTP.Transport = &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, map[bool]*net.TCPAddr{true: plain, false: encrypted}[strings.HasSuffix(address, ":80")].String())
		},
	}
	follow := func(url string) (string, error) {
		response, err := public.HTTP.Get(url)
		if err != nil {
			return "", err
		}
		return response.Header.Get("Location"), response.Body.Close()
	}
	leads := func(url, want string) {
		t.Helper()
		var got string
		testkit.Eventually(t, func() (err error) {
			got, err = follow(url)
			return err
		})
		equal(t, url, got, want)
	}
	testkit.Eventually(t, func() error { return failure(public.Me(t.Context())) })
	admin := &user{public, t, system, "admin"}
	equal(t, "short URL", admin.create(api.NewLink{LongURL: somewhere, Alias: "menu"}).ShortURL, "https://go.example/menu")
	leads("https://go.example/menu", somewhere)
	leads("http://go.example/menu?a=1", "https://go.example/menu?a=1")

	if _, err := follow("https://brand.example/"); err == nil {
		t.Error("a host that is not registered got a certificate")
	}
	check(t, failure(public.AddDomain(t.Context(), api.NewDomain{Host: "brand.example"})))
	leads(admin.create(api.NewLink{LongURL: somewhere + "brand", Domain: "brand.example"}).ShortURL, somewhere+"brand")

	check(t, system.Restart())
	leads("https://go.example/menu", somewhere)
	equal(t, "certificates obtained", strings.Count(system.Logs(), "certificate obtained"), 3)
}
