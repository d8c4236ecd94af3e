package importer

import (
	"context"
	"math"
	"time"

	"waypost/internal/domain/budget"
)

// paceEvery is how much work is charged at once.
const paceEvery = 5 * time.Millisecond

// pacer charges an owner for the time that reading a file takes, and waits while the owner is in debt.
type pacer struct {
	ctx   context.Context
	rate  *budget.Rate
	owner string
	// since is when the work that is not charged yet began.
	since time.Time
}

func (p *pacer) pace() error {
	worked := time.Since(p.since)
	if worked < paceEvery {
		return p.ctx.Err()
	}
	return p.spend(worked)
}

func (p *pacer) spend(worked time.Duration) error {
	err := p.rate.Spend(p.ctx, p.owner, int(worked), math.MaxInt64)
	p.since = time.Now()
	return err
}

// exempt leaves the time since began out of the charge, because it was spent waiting.
func (p *pacer) exempt(began time.Time) { p.since = p.since.Add(time.Since(began)) }
