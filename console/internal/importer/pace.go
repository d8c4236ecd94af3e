package importer

import (
	"context"
	"math"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/budget"
)

const (
	// paceEvery is how much work is charged at once.
	paceEvery = 5 * time.Millisecond
	// longestStep is the most that is charged between two calls of pace. A longer gap was spent waiting for a processor.
	longestStep = time.Millisecond
	// unpausedFor is enough to find an oversized cell, so that such a file is refused quickly on a busy server too.
	unpausedFor = 80 * time.Millisecond
)

// pacer charges an owner for the time that reading a file takes, and waits while the owner is in debt.
type pacer struct {
	ctx   context.Context
	rate  *budget.Rate
	owner string
	// stepBegan is when pace last returned, and worked is what has not been charged yet.
	stepBegan time.Time
	worked    time.Duration
	loop      giveway.Loop
}

func newPacer(ctx context.Context, rate *budget.Rate, owner string) pacer {
	return pacer{ctx: ctx, rate: rate, owner: owner, loop: giveway.Loop{Short: unpausedFor}}
}

func (p *pacer) pace() error {
	p.worked += min(time.Since(p.stepBegan), longestStep)
	p.loop.Step(p.ctx)
	p.stepBegan = time.Now()
	if p.worked < paceEvery {
		return p.ctx.Err()
	}
	return p.settle()
}

// settle charges the work so far, and waits until the owner can afford it.
func (p *pacer) settle() error {
	err := p.rate.Spend(p.ctx, p.owner, int(p.worked), math.MaxInt64)
	p.worked = 0
	p.stepBegan = time.Now()
	return err
}

// exempt leaves the time since began out of the charge, because it was spent waiting.
func (p *pacer) exempt(began time.Time) { p.stepBegan = p.stepBegan.Add(time.Since(began)) }
