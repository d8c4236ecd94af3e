package rig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// BrowserAgent is a user agent that counts as a person: Chrome on Windows.
const BrowserAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36"

// Used without an http.Client, so that no redirect is ever parsed or followed.
var transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}

// Header holds a request's header fields. "Host" works too.
type Header map[string]string

// Request is sent as it is written.
type Request struct {
	Method string // GET if empty
	Target string // path and query, byte for byte
	Header Header // User-Agent defaults to BrowserAgent
	Body   string
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Location is where a redirect leads.
func (r *Response) Location() string { return r.Header.Get("Location") }

// Send makes the request of the listener at baseURL.
func Send(ctx context.Context, baseURL string, request Request) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	method := cmp.Or(request.Method, http.MethodGet)
	outgoing, err := http.NewRequestWithContext(ctx, method, baseURL, strings.NewReader(request.Body))
	if err != nil {
		return nil, fmt.Errorf("build a request: %w", err)
	}
	outgoing.URL.Opaque = request.Target
	outgoing.Header.Set("User-Agent", BrowserAgent)
	for name, value := range request.Header {
		outgoing.Header.Set(name, value)
	}
	outgoing.Host = cmp.Or(outgoing.Header.Get("Host"), outgoing.Host)
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		return nil, fmt.Errorf("%s %.80s: %w", method, request.Target, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("read the answer to %s %.80s: %w", method, request.Target, err)
	}
	return &Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, nil
}

// Visit makes a request of the visitors' listener.
func (s *System) Visit(ctx context.Context, request Request) (*Response, error) {
	return Send(ctx, s.VisitorURL, request)
}

// Click visits a link as a person. Anything but a redirect is an error.
func (s *System) Click(ctx context.Context, code string) error {
	response, err := s.Visit(ctx, Request{Target: "/" + code})
	if err != nil {
		return err
	}
	if response.Status != http.StatusFound {
		return fmt.Errorf("/%s answered %d, not a redirect", code, response.Status)
	}
	return nil
}
