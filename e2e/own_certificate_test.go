package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// ownHTTPS is the files and ports of a server that has its operator's certificate.
type ownHTTPS struct {
	certFile, keyFile string
	plain, encrypted  *net.TCPAddr
}

func newOwnHTTPS(t *testing.T) ownHTTPS {
	dir := t.TempDir()
	plain, err := rig.FreeAddress()
	check(t, err)
	encrypted, err := rig.FreeAddress()
	check(t, err)
	return ownHTTPS{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), plain, encrypted}
}

func (o ownHTTPS) flags(more ...string) []string {
	return append([]string{"--tls-cert", o.certFile, "--tls-key", o.keyFile, "--http-listen", o.plain.String(), "--https-listen", o.encrypted.String()}, more...)
}

// issue writes a new pair, and returns roots that trust it alone.
func (o ownHTTPS) issue(t *testing.T, host string) *x509.CertPool {
	cert, key := testkit.SelfSigned(t, host, time.Hour)
	check(t, os.WriteFile(o.certFile, cert, 0o600))
	check(t, os.WriteFile(o.keyFile, key, 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return roots
}

// rawVisit is one GET on a connection of its own.
type rawVisit struct {
	address string
	// preamble is sent first, before any handshake.
	preamble           string
	tls                *tls.Config // Nil for plain HTTP.
	host, path, header string
}

type rawAnswer struct {
	status   int
	location string
	resumed  bool
}

func (v rawVisit) send() (*rawAnswer, error) {
	conn, err := net.Dial("tcp", v.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testkit.Patience))
	if _, err := io.WriteString(conn, v.preamble); err != nil {
		return nil, err
	}
	if v.tls != nil {
		conn = tls.Client(conn, v.tls)
	}
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: %s\r\n%s\r\n", v.path, v.host, rig.BrowserAgent, v.header); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return nil, err
	}
	answer := &rawAnswer{status: response.StatusCode, location: response.Header.Get("Location")}
	if encrypted, ok := conn.(*tls.Conn); ok {
		answer.resumed = encrypted.ConnectionState().DidResume
	}
	return answer, response.Body.Close()
}

// answer repeats the visit until it gets one.
func (v rawVisit) answer(t *testing.T) (response *rawAnswer) {
	t.Helper()
	testkit.Eventually(t, func() (err error) {
		response, err = v.send()
		return err
	})
	return response
}

func (v rawVisit) leadsTo(t *testing.T, want string) {
	t.Helper()
	equal(t, v.host+v.path, v.answer(t).location, want)
}

func (o ownHTTPS) visit(host, path string, roots *x509.CertPool) rawVisit {
	return rawVisit{address: o.encrypted.String(), tls: &tls.Config{ServerName: host, RootCAs: roots}, host: host, path: path}
}

func TestOwnCertificateIsServedAndReadAgain(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	own := newOwnHTTPS(t)
	fails(t, program.ServeCommand(t.TempDir(), own.flags()...), "--tls-cert", own.certFile)
	fails(t, program.ServeCommand(t.TempDir(), "--tls-key", own.keyFile), "together")

	roots := own.issue(t, "go.example")
	system := ownSystem(t, own.flags()...)
	path := "/" + newUser(t, system).shorten(somewhere)
	rawVisit{address: own.plain.String(), host: "go.example", path: path}.leadsTo(t, "https://go.example"+path)
	returning := own.visit("go.example", path, roots)
	returning.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	returning.leadsTo(t, somewhere)

	check(t, system.Restart())
	equal(t, "resumed after a restart", returning.answer(t).resumed, true)

	check(t, os.Truncate(own.keyFile, 50))
	testkit.Eventually(t, func() error {
		if !strings.Contains(system.Logs(), "the certificate stays as it was") {
			return fmt.Errorf("nothing is logged of %s", own.keyFile)
		}
		return nil
	})
	own.visit("go.example", path, roots).leadsTo(t, somewhere)
	own.visit("go.example", path, own.issue(t, "go.example")).leadsTo(t, somewhere)
}

func TestOnlyNamesBeyondTheOwnCertificateAreOrdered(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	own := newOwnHTTPS(t)
	ownRoots := own.issue(t, "*.corp.example")
	authority, authorityRoots := startPebble(t, own.plain.Port, own.encrypted.Port)
	system := ownSystem(t, slices.Concat(authority, own.flags("--domain", "go.corp.example", "--console-domain", "links.corp.example"))...)
	admin := &user{system.Client(system.AdminKey), t, system, "admin"}

	own.visit("go.corp.example", "/"+admin.shorten(somewhere), ownRoots).leadsTo(t, somewhere)
	equal(t, "the API without a key", own.visit("links.corp.example", "/v1/links", ownRoots).answer(t).status, http.StatusUnauthorized)
	for host, roots := range map[string]*x509.CertPool{"hr.corp.example": ownRoots, "brand.example": authorityRoots} {
		check(t, failure(admin.AddDomain(t.Context(), api.NewDomain{Host: host})))
		code := admin.create(api.NewLink{LongURL: somewhere + host, Domain: host}).Code
		own.visit(host, "/"+code, roots).leadsTo(t, somewhere+host)
	}
	check(t, system.Stop()) // So that the log is whole.
	equal(t, "certificates obtained", strings.Count(system.Logs(), "certificate obtained"), 1)
}
