package writer

import (
	"math"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"waypost/internal/domain/problem"
)

// creationLimits limits how fast each owner creates links. It holds at most two token buckets for an
// owner, and the control log bounds the owners.
type creationLimits struct {
	ordinary, admin allowance

	mu      sync.Mutex
	buckets map[spender]*rate.Limiter
}

type allowance struct {
	perSecond float64
	burst     int
	flag      string
}

type spender struct {
	owner string
	// large picks the allowance for admin keys, bulk calls and imports.
	large bool
}

func newCreationLimits(config Config) *creationLimits {
	adminBurst := max(config.CreateBurst, int(min(10*config.AdminCreateRate, math.MaxInt32)))
	return &creationLimits{
		ordinary: allowance{config.CreateRate, config.CreateBurst, "--create-rate"},
		admin:    allowance{config.AdminCreateRate, adminBurst, "--admin-create-rate"},
		buckets:  map[spender]*rate.Limiter{},
	}
}

func (l *creationLimits) take(who spender) error {
	allowed := l.ordinary
	if who.large {
		allowed = l.admin
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buckets[who] == nil {
		l.buckets[who] = rate.NewLimiter(rate.Limit(allowed.perSecond), allowed.burst)
	}
	if l.buckets[who].Allow() {
		return nil
	}
	refusal := problem.New(http.StatusTooManyRequests, "",
		"this owner has reached the limit of %g new links a second, with bursts of %d (%s)", allowed.perSecond, allowed.burst, allowed.flag)
	refusal.RetryAfter = time.Duration(float64(time.Second) / allowed.perSecond)
	return refusal
}
