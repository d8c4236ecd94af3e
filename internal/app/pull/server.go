package pull

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	requestTimeout = 2 * time.Minute
	maxAnswerBytes = 64 << 20
	// outagePatience is how long a request is repeated while a server is away or busy.
	outagePatience = 2 * time.Minute
	// faultTries is how often a request is made that gets a 500, which can be about this one link.
	faultTries = 3
)

// server is the other shortener's HTTP server or, for the check, Waypost's edge.
type server struct {
	base *url.URL
	http *http.Client
	// reached is set once the server has answered. Until then a failure to connect is final, since the address may be mistyped.
	reached atomic.Bool
}

// refusal is a final answer that is not the one wanted.
type refusal struct {
	status int
	detail string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("it answered %d %s%s", r.status, http.StatusText(r.status), r.detail)
}

// isAboutOneLink tells a refusal that the pull can go on after from one that would meet every request.
func isAboutOneLink(err error) bool {
	refused, isRefusal := errors.AsType[*refusal](err)
	return isRefusal && refused.status != http.StatusUnauthorized && !isTemporary(refused.status)
}

func isTemporary(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// exchange makes a request until it gets an answer that another try would not change.
func (s *server) exchange(ctx context.Context, request *http.Request) (*answer, error) {
	faults := 0
	return patiently(ctx, func() (*answer, error) {
		got, err := s.try(ctx, request)
		switch {
		case err != nil && !s.reached.Load():
			return nil, backoff.Permanent(err)
		case err != nil:
			return nil, err
		case got.status == http.StatusInternalServerError:
			faults++
			if faults < faultTries {
				return nil, refusalOf(got)
			}
		case isTemporary(got.status):
			if seconds, _ := strconv.Atoi(got.header.Get("Retry-After")); seconds > 0 {
				return nil, fmt.Errorf("%w: %w", refusalOf(got), backoff.RetryAfter(seconds))
			}
			return nil, refusalOf(got)
		}
		return got, nil
	})
}

func patiently[T any](ctx context.Context, attempt backoff.Operation[T]) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 100 * time.Millisecond
	pauses.MaxInterval = 5 * time.Second
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(outagePatience))
}

func (s *server) try(ctx context.Context, request *http.Request) (*answer, error) {
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", "Waypost import bot")
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // It reads from memory.
	}
	response, err := s.http.Do(request)
	if err != nil {
		// The error's type is dropped, since the CLI reports any failure to connect as Waypost's API being down.
		return nil, errors.New(err.Error())
	}
	s.reached.Store(true)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return nil, backoff.Permanent(errors.New("its answer is larger than the limit of 64 MiB"))
	}
	return &answer{status: response.StatusCode, header: response.Header, body: body}, err
}

// readJSON makes a request of the API, and decodes a good answer.
func (s *server) readJSON(ctx context.Context, request *http.Request, into any) (http.Header, error) {
	got, err := s.exchange(ctx, request)
	if err != nil {
		return nil, err
	}
	if got.status != http.StatusOK {
		return nil, refusalOf(got)
	}
	if err := json.Unmarshal(got.body, into); err != nil {
		return nil, &refusal{status: got.status, detail: fmt.Sprintf(", but not with its API's JSON (%v)", err)}
	}
	return got.header, nil
}

func refusalOf(got *answer) *refusal {
	var said struct{ Detail, Message string } // Shlink's and YOURLS's.
	_ = json.Unmarshal(got.body, &said)       // Any other page has nothing worth showing.
	refused := &refusal{status: got.status}
	if text := said.Detail + said.Message; text != "" {
		refused.detail = fmt.Sprintf(": %.300s", text)
	}
	if target := got.header.Get("Location"); target != "" {
		refused.detail = fmt.Sprintf(", and points to %.300s", target)
	}
	return refused
}
