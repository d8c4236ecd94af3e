package analytics

import (
	"context"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
)

const digestEvery = time.Minute

// digest keeps the store's digests up to date, if it has any. It rests for at least as long as it has
// worked, so that days which keep changing cannot keep the store busy.
func (a *Analytics) digest(ctx context.Context) {
	digester, ok := a.store.(store.Digester)
	if !ok {
		return
	}
	for {
		began := time.Now()
		if err := digester.Digest(ctx); err != nil && ctx.Err() == nil {
			a.config.Logger.Warn("filters are slower until the analytics store has summed its detail, which will be tried again", "error", err)
		}
		if !retry.Pause(ctx, max(digestEvery, time.Since(began))) {
			return
		}
	}
}
