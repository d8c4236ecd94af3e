package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"waypost/internal/domain/api"
)

// unavailableOnce answers 503 and then 200, and reports each request's Idempotency-Key.
func unavailableOnce(t *testing.T) (*Client, chan string) {
	keys := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if keys <- r.Header.Get(api.IdempotencyKeyHeader); len(keys) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	c := New(server.URL, "key")
	c.RetryFor = time.Minute
	return c, keys
}

func TestAChangeIsRetriedUnderOneIdempotencyKey(t *testing.T) {
	c, keys := unavailableOnce(t)
	if _, err := c.Shorten(t.Context(), api.NewLink{}); err != nil || len(keys) != 2 {
		t.Fatalf("%v after %d attempts", err, len(keys))
	}
	if first, second := <-keys, <-keys; first == "" || first != second {
		t.Errorf("the keys were %q and %q", first, second)
	}
}

func TestWhatCouldApplyTwiceIsNotRetried(t *testing.T) {
	c, keys := unavailableOnce(t)
	if _, err := c.CreateKey(t.Context(), api.NewKey{}); Status(err) != http.StatusServiceUnavailable || len(keys) != 1 {
		t.Errorf("%v after %d attempts", err, len(keys))
	}
}

func TestALimitIsWaitedForOnlyWithinTheClientsPatience(t *testing.T) {
	for retryAfter, want := range map[string]int{"0": 0, "3600": http.StatusTooManyRequests} {
		var attempts atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if attempts.Add(1) == 1 {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, _ = io.WriteString(w, "{}")
		}))
		t.Cleanup(server.Close)
		c := New(server.URL, "key")
		c.WaitFor = time.Minute
		if _, err := c.CreateKey(t.Context(), api.NewKey{}); Status(err) != want {
			t.Errorf("Retry-After %s: got %v after %d attempts", retryAfter, err, attempts.Load())
		}
	}
}
