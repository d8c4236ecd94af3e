package analytics

import (
	"context"
	"errors"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/problem"
)

const (
	pingEvery   = 500 * time.Millisecond
	pingTimeout = 1500 * time.Millisecond
)

// health lets queries fail at once while the store is away. A silent server
// would have each wait for its time-out.
type health struct {
	mu   sync.Mutex
	up   context.Context // ends with an outage, and is replaced after it
	down context.CancelFunc
}

func (h *health) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.up, h.down = context.WithCancel(context.Background())
}

func (h *health) current() (up context.Context, down context.CancelFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.up, h.down
}

// watchStore keeps health current until ctx ends.
func (a *Analytics) watchStore(ctx context.Context) {
	a.metrics.storeUp.Set(1)
	for retry.Tick(ctx, pingEvery) {
		away := a.ping(ctx) != nil
		if away {
			away = a.ping(ctx) != nil // One pooled connection may have gone stale.
		}
		if !away {
			away = errors.Is(a.lookForDamage(ctx), errLostRows) // A store that is only slow is not away.
		}
		if away && ctx.Err() == nil {
			a.awaitStore(ctx)
		}
	}
}

// awaitStore begins an outage, and ends it once the store is back.
func (a *Analytics) awaitStore(ctx context.Context) {
	_, down := a.health.current()
	down()
	a.metrics.storeUp.Set(0)
	back := retry.Forever(ctx, a.config.Logger, "reach the analytics store", func() error {
		if err := a.ping(ctx); err != nil {
			return err
		}
		return a.lookForDamage(ctx)
	})
	if back {
		a.health.reset()
		a.metrics.storeUp.Set(1)
	}
}

func (a *Analytics) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return a.store.Ping(ctx)
}

// during runs work until it ends or an outage begins.
func (h *health) during(ctx context.Context, work func(context.Context) error) error {
	if up, _ := h.current(); up.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(up, cancel)()
		if err := work(ctx); err == nil || up.Err() == nil {
			return err
		}
	}
	return problem.Unavailable("the store of stats and lists cannot be reached; try again")
}
