// Package client is a typed HTTP client for Waypost's REST API. A refusal comes
// back as an *api.Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"waypost/internal/domain/api"
)

const (
	requestTimeout    = 30 * time.Second
	maxResponseBytes  = 64 << 20
	longestRetryPause = 5 * time.Second
	firstRetryPause   = 100 * time.Millisecond
)

// Client talks to one server with one key. It is safe for concurrent use.
type Client struct {
	Server string // such as http://127.0.0.1:8081
	Key    string
	HTTP   *http.Client
	// RetryFor is how long a call that is safe to repeat is retried on a 503.
	// When it is set, changes to links get an Idempotency-Key to make them so.
	RetryFor time.Duration
	// WaitFor is how long a call waits for one of its owner's limits. A 429 changes nothing, so any call can.
	WaitFor time.Duration
}

// New makes a client that does not retry.
func New(server, key string) *Client {
	return &Client{Server: strings.TrimRight(server, "/"), Key: key, HTTP: &http.Client{
		Timeout: requestTimeout,
		// Following a redirect would turn a POST into a GET, or visit a destination.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Status returns the HTTP status of the problem in err's chain, or 0.
func Status(err error) int {
	if refusal, ok := errors.AsType[*api.Problem](err); ok {
		return refusal.Status
	}
	return 0
}

// call makes a request and reads its answer as a T.
func call[T any](ctx context.Context, c *Client, method, path string, body any, options []Option) (*T, error) {
	r := newRequest(method, path, options)
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		r.body = encoded
		r.header.Set("Content-Type", "application/json")
	}
	answer := new(T)
	err := c.repeat(ctx, r, func() (time.Duration, error) { return c.attempt(ctx, r, answer) })
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// repeat makes attempts for as long as the client's patience allows, and never sooner than Retry-After.
func (c *Client) repeat(ctx context.Context, r *request, attempt func() (retryAfter time.Duration, err error)) error {
	began := time.Now()
	for pause := firstRetryPause; ; pause = min(2*pause, longestRetryPause) {
		retryAfter, err := attempt()
		var patience time.Duration
		switch status := Status(err); {
		case status == http.StatusTooManyRequests:
			patience = c.WaitFor
		case status == http.StatusServiceUnavailable && r.repeatable():
			patience = c.RetryFor
		}
		wait := max(pause, retryAfter)
		if time.Since(began)+wait > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}

func (c *Client) outgoing(ctx context.Context, r *request, body io.Reader) (*http.Request, error) {
	target := c.Server + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, body)
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	outgoing.Header = r.header.Clone()
	if c.Key != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.Key)
	}
	return outgoing, nil
}

func (c *Client) attempt(ctx context.Context, r *request, answer any) (retryAfter time.Duration, err error) {
	outgoing, err := c.outgoing(ctx, r, bytes.NewReader(r.body))
	if err != nil {
		return 0, err
	}
	response, err := c.HTTP.Do(outgoing)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return 0, fmt.Errorf("read the answer: %w", err)
	}
	if r.responseHeader != nil {
		*r.responseHeader = response.Header
	}
	return retryAfterOf(response), c.decode(response.StatusCode, data, answer)
}

func retryAfterOf(response *http.Response) time.Duration {
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second
}

// withoutTimeout is the client for answers that can take any time.
func (c *Client) withoutTimeout() *Client {
	patient := *c
	patient.HTTP = new(*c.HTTP)
	patient.HTTP.Timeout = 0
	return &patient
}

func (c *Client) decode(status int, data []byte, answer any) error {
	switch {
	case status == http.StatusNoContent:
		return nil
	case status/100 == 2:
		if err := json.Unmarshal(data, answer); err != nil {
			return fmt.Errorf("%s did not answer as Waypost's API does: %w", c.Server, err)
		}
		return nil
	}
	refusal := new(api.Problem)
	if err := json.Unmarshal(data, refusal); err != nil || refusal.Detail == "" {
		// The answer came from a proxy, or from the listener for visitors.
		refusal = &api.Problem{Type: "about:blank", Title: http.StatusText(status), Detail: fmt.Sprintf(
			"%s answered %d %s, but not as Waypost's API does: is that the API's address?",
			c.Server, status, http.StatusText(status))}
	}
	refusal.Status = status
	return refusal
}
