// Package retry repeats work that depends on a server which may be down.
package retry

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = 400 * time.Millisecond // It adds to every outage, such as an election in NATS.
	logEvery     = 30 * time.Second
)

// Forever calls attempt until it succeeds or ctx ends, and reports whether it succeeded.
// An outage is logged when it starts, now and then while it lasts, and when it ends.
func Forever(ctx context.Context, logger *slog.Logger, what string, attempt func() error) bool {
	var lastLogged time.Time
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := attempt()
		if err == nil {
			if !lastLogged.IsZero() {
				logger.Info("recovered", "task", what)
			}
			return true
		}
		if ctx.Err() == nil && time.Since(lastLogged) > logEvery {
			logger.Warn("failed, will keep trying", "task", what, "error", err)
			lastLogged = time.Now()
		}
		// Jitter keeps many processes from returning to a server at the same instant.
		Pause(ctx, pause/2+rand.N(pause/2))
	}
	return false
}

// Pause waits for d and reports whether ctx is still alive.
func Pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// started is where ticks count from, so that different processes do not tick together.
var started = time.Now()

// Tick is Pause for a loop that polls. It waits until the age of the process is a multiple of the
// interval, since waking once for all such loops costs far less than waking for each.
func Tick(ctx context.Context, interval time.Duration) bool {
	return Pause(ctx, interval-time.Since(started)%interval)
}
