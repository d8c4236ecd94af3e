// Package outbound is the notifier's HTTP client. It checks each address as it dials it, follows no
// redirect, uses no proxy, and bounds a call's time and its answer's size.
package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

const (
	// Timeout bounds a whole call.
	Timeout = 10 * time.Second
	// maxAnswerBytes bounds the headers, and again the body.
	maxAnswerBytes = 64 << 10
)

// Client is safe for concurrent use.
type Client struct {
	http      http.Client
	userAgent string
}

// New makes a client that dials only what the guard lets pass.
func New(guard Guard, version string) *Client {
	dialer := &net.Dialer{Timeout: Timeout, Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return guard.Check(dialled.Addr())
	}}
	return &Client{userAgent: "Waypost/" + version, http: http.Client{
		Timeout:       Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// With a dialer of its own it speaks HTTP/1.1, so calls to one host never wait for a shared connection.
		Transport: &http.Transport{
			DialContext: dialer.DialContext, TLSHandshakeTimeout: Timeout, DisableCompression: true, MaxResponseHeaderBytes: maxAnswerBytes,
			MaxIdleConns: 1024, MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second,
		},
	}}
}

// Answer is what came back.
type Answer struct {
	Status int
	// Body is cut at 64 KiB, or where it broke off.
	Body []byte
	// RetryAfter is zero unless the answer asks for a pause.
	RetryAfter time.Duration
}

// OK reports whether the status is 2xx.
func (a Answer) OK() bool { return a.Status/100 == 2 }

// Do makes one call. Its errors hold no part of the URL and nothing of the answer, so they can be logged and shown.
func (c *Client) Do(request *http.Request) (Answer, error) {
	request.Header.Set("User-Agent", c.userAgent)
	response, err := c.http.Do(request)
	if err != nil {
		return Answer{}, explain(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // The status has come, and counts.
	return Answer{Status: response.StatusCode, Body: body, RetryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}, nil
}

// retryAfter reads seconds or a date.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}

func explain(err error) error {
	failed, _ := errors.AsType[*url.Error](err)
	_, isLookup := errors.AsType[*net.DNSError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	errno, isSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.Is(err, ErrNotPublic):
		return ErrNotPublic
	case isLookup:
		return errors.New("its host name could not be looked up")
	case failed != nil && failed.Timeout():
		return fmt.Errorf("it did not answer within %s", Timeout)
	case isCertificate:
		return errors.New("its certificate is expired, for another name, or from an unknown authority")
	case isSystem:
		return errno
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it closed the connection without an answer")
	}
	return errors.New("its answer was not valid HTTP or TLS, or had over 64 KiB of headers")
}
