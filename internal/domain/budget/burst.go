package budget

import "golang.org/x/time/rate"

// RateWithBurst makes a rate at which an idle owner saves up a given amount.
func (b *Budgets) RateWithBurst(limit Limit, burst int) *Rate {
	return &Rate{budgets: b, limit: b.Get(limit), burst: max(burst, 1), buckets: map[string]*rate.Limiter{}}
}

// Try charges a cost if the owner can afford it now. It neither waits nor records anything.
func (r *Rate) Try(owner string, cost int) bool {
	_, charged := r.reserve(owner, cost, 0)
	return charged
}
