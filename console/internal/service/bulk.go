package service

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
)

// sizeTimeout is short, since the items of a bulk call are weighed one after another.
const sizeTimeout = 100 * time.Millisecond

// Reserve waits until the owner's bulk calls and imports, together, have room for an item of a weight.
func (s *Service) Reserve(ctx context.Context, who access.Principal, weight int) (release func(), err error) {
	return s.bulkItems.Enter(ctx, who.Owner, weight)
}

// StoredSize is the size of a link, which each change of it brings back, or 0 if there is none.
// While that cannot be known, it is the largest that a link can have.
func (s *Service) StoredSize(ctx context.Context, who access.Principal, name api.LinkParams) int {
	ctx, cancel := context.WithTimeout(ctx, sizeTimeout)
	defer cancel()
	event, err := s.find(ctx, who, name) // The change itself reports the error.
	if status := problem.Status(err); status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		return eventlog.MaxMessageBytes
	}
	return proto.Size(event)
}

// WaitOutLimits repeats attempt for as long as it gets a 429 that asks for a wait of at most longest.
func WaitOutLimits(ctx context.Context, longest time.Duration, attempt func() error) error {
	for {
		err := attempt()
		refusal := problem.As(err)
		if refusal == nil || refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter > longest {
			return err
		}
		// Jitter keeps the waiting items from all coming back at once.
		wait := max(refusal.RetryAfter, time.Second)
		if !retry.Pause(ctx, wait/2+rand.N(wait)) {
			return ctx.Err()
		}
	}
}
