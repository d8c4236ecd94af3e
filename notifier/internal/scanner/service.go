package scanner

import (
	"context"
	"errors"
	"net/http"
	"time"

	"waypost/notifier/internal/outbound"
)

// service speaks one scanner's protocol. Its errors hold nothing of the destination.
type service interface {
	name() string
	request(ctx context.Context, destination string) (*http.Request, error)
	read(outbound.Answer) (verdict, error)
}

type threat struct {
	// name tells a destination's threats apart. reason is what a block says.
	name, reason string
}

// verdict has no threats for a clean destination.
type verdict struct {
	threats []threat
	// expires is zero unless the service limits how long it holds.
	expires time.Time
}

// outcome is a verdict, or why there is none.
type outcome struct {
	verdict
	err error
	// overQuota is true if the service asks for fewer calls, and retryAfter is the pause that it names.
	overQuota  bool
	retryAfter time.Duration
}

// ask makes one call, at the rate that the operator allows.
func (s *Scanner) ask(ctx context.Context, destination string) outcome {
	if err := s.limiter.Wait(ctx); err != nil {
		return outcome{err: err}
	}
	request, err := s.service.request(ctx, destination)
	if err != nil {
		return outcome{err: errors.New("no request could be made for it")} // The cause would quote the URL.
	}
	answer, err := s.client.Do(request)
	result := outcome{err: err, overQuota: answer.Status == http.StatusTooManyRequests, retryAfter: answer.RetryAfter}
	if err == nil {
		result.verdict, result.err = s.service.read(answer)
	}
	if ctx.Err() == nil {
		s.metrics.count(result)
	}
	return result
}
