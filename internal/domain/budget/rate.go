package budget

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"waypost/internal/base/giveway"
	"waypost/internal/base/retry"
)

// overRateWait is how long work that has had to wait for its rate also gives way to other owners.
const overRateWait = 50 * time.Millisecond

// Rate gives each owner a limit's value to spend each second. It is safe for concurrent use.
type Rate struct {
	budgets *Budgets
	limit   Limit
	burst   int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	// sweepAt is the number of buckets at which the full ones are dropped.
	sweepAt int
}

// Rate makes a rate at which an idle owner saves up the spending of a given time.
func (b *Budgets) Rate(limit Limit, savings time.Duration) *Rate {
	burst := min(math.Round(b.Get(limit).Value*savings.Seconds()), math.MaxInt/2)
	return b.RateWithBurst(limit, int(burst))
}

// RateWithBurst makes a rate at which an idle owner saves up a given amount.
func (b *Budgets) RateWithBurst(limit Limit, burst int) *Rate {
	return &Rate{budgets: b, limit: b.Get(limit), burst: max(burst, 1), buckets: map[string]*rate.Limiter{}}
}

// Spend charges a cost, and waits for up to patience until the owner can afford it. If that would take
// longer, it charges nothing and returns a 429. A cost of zero waits until the owner is out of debt.
func (r *Rate) Spend(ctx context.Context, owner string, cost int, patience time.Duration) error {
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline))
	}
	wait, charged := r.reserve(owner, cost, max(patience, 0))
	if !charged {
		return r.budgets.Refuse(owner, r.limit, wait)
	}
	if wait == 0 {
		return nil
	}
	r.budgets.Note(owner, r.limit, Delayed)
	if !retry.Pause(ctx, wait) {
		return ctx.Err()
	}
	if r.budgets != Unrecorded { // An unrecorded rate is keyed by a link or an address, not by an owner.
		giveway.Before(giveway.For(ctx, owner), min(overRateWait, patience-wait))
	}
	return nil
}

// Try charges a cost if the owner can afford it now. It neither waits nor records anything.
func (r *Rate) Try(owner string, cost int) bool {
	_, charged := r.reserve(owner, cost, 0)
	return charged
}

// InDebt reports whether the owner has spent more than it had.
func (r *Rate) InDebt(owner string) bool { return !r.Try(owner, 0) }

// Charge takes a cost that is known only afterwards. It can leave the owner in debt.
func (r *Rate) Charge(owner string, cost int) { r.reserve(owner, cost, math.MaxInt64) }

// reserve says how long the owner must wait to afford a cost, and charges it unless that exceeds patience.
func (r *Rate) reserve(owner string, cost int, patience time.Duration) (wait time.Duration, charged bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	bucket := r.bucketOf(owner, now)
	// A cost above the savings could never be afforded, so it waits for full savings and leaves a debt.
	missing := float64(min(cost, r.burst)) - bucket.TokensAt(now)
	wait = time.Duration(max(missing, 0) / r.limit.Value * float64(time.Second))
	if wait > patience {
		return wait, false
	}
	for ; cost > 0; cost -= r.burst {
		bucket.ReserveN(now, min(cost, r.burst))
	}
	return wait, true
}

// bucketOf keeps the map in proportion to the owners who have spent lately: a full bucket is as good as none.
func (r *Rate) bucketOf(owner string, now time.Time) *rate.Limiter {
	if bucket := r.buckets[owner]; bucket != nil {
		return bucket
	}
	if len(r.buckets) >= r.sweepAt {
		maps.DeleteFunc(r.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(r.burst) })
		r.sweepAt = 2*len(r.buckets) + 64
	}
	r.buckets[owner] = rate.NewLimiter(rate.Limit(r.limit.Value), r.burst)
	return r.buckets[owner]
}
