package client

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"

	"waypost/internal/domain/api"
)

type request struct {
	method, path   string
	query          url.Values
	header         http.Header
	body           []byte
	responseHeader *http.Header
}

func newRequest(method, path string, options []Option) *request {
	r := &request{method: method, path: path, query: url.Values{}, header: http.Header{}}
	for _, option := range options {
		option(r)
	}
	return r
}

// repeatable reports whether sending the request twice does no more than once.
func (r *request) repeatable() bool {
	return r.method == http.MethodGet || r.header.Get(api.IdempotencyKeyHeader) != ""
}

// Option adjusts one call.
type Option func(*request)

// Param sets a query parameter, such as window, q or cursor, unless the value is empty.
func Param(name, value string) Option {
	return func(r *request) {
		if value != "" {
			r.query.Set(name, value)
		}
	}
}

// IfMatch makes a change apply only while the link is at this version.
func IfMatch(version uint64) Option {
	return func(r *request) { r.header.Set("If-Match", `"`+strconv.FormatUint(version, 10)+`"`) }
}

// IdempotencyKey makes a change apply once, however often it is sent.
func IdempotencyKey(key string) Option {
	return func(r *request) { r.header.Set(api.IdempotencyKeyHeader, key) }
}

// ResponseHeader stores the answer's header, a refusal's too.
func ResponseHeader(into *http.Header) Option {
	return func(r *request) { r.responseHeader = into }
}

// once adds a random Idempotency-Key if the client retries. A key among the options overrides it.
func (c *Client) once(options []Option) []Option {
	if c.RetryFor <= 0 {
		return options
	}
	return append([]Option{IdempotencyKey(rand.Text())}, options...)
}
