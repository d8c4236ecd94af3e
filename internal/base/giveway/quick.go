package giveway

import (
	"context"
	"time"

	"waypost/internal/base/retry"
)

const (
	// quickFor is how long a request keeps its right of way. One that takes longer was not quick after all.
	quickFor = 100 * time.Millisecond
	// contendedFor is how long the process counts as contended, once work has been in a quick request's way.
	contendedFor = 250 * time.Millisecond
	// lookEvery is how often waiting work looks for a gap.
	lookEvery = 3 * time.Millisecond
)

// Quick gives a request the right of way until done is called, or for a tenth of a second.
func Quick(ctx context.Context) (done func()) { return thisProcess.quick(jobOf(ctx).owner) }

// Before precedes a costly step. While the process is contended, it waits up to patience for a moment
// when a processor is idle and no other owner has a quick request under way.
func Before(ctx context.Context, patience time.Duration) { thisProcess.awaitGap(ctx, patience) }

func (p *process) quick(owner string) (done func()) {
	p.count(owner, 1)
	end := func() { p.count(owner, -1) }
	expiry := time.AfterFunc(quickFor, end)
	return func() {
		if expiry.Stop() {
			end()
		}
	}
}

func (p *process) count(owner string, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.underWay[owner] += change
	if p.underWay[owner] == 0 {
		delete(p.underWay, owner)
	}
}

func (p *process) awaitGap(ctx context.Context, patience time.Duration) {
	j, began := jobOf(ctx), time.Now()
	defer j.noteYield(began)
	giveUpAt := began.Add(min(patience, spareTime(ctx)))
	for {
		other, anyOther := p.otherQuickOwner(j.owner)
		if anyOther && p.full() {
			p.noteHeldUp(other)
		}
		mustWait := p.contended(j.owner) && (anyOther || p.full())
		if !mustWait || !time.Now().Before(giveUpAt) {
			return
		}
		if !retry.Pause(ctx, lookEvery) {
			return
		}
	}
}

// full reports whether no processor is idle. A process with just one is full only if another goroutine wants it.
func (p *process) full() bool {
	goroutines, processors := p.demand()
	return goroutines >= max(processors, 2)
}

func (p *process) otherQuickOwner(than string) (owner string, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for owner := range p.underWay {
		if owner != than {
			return owner, true
		}
	}
	return "", false
}

func (p *process) noteHeldUp(owner string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heldUp[0].owner != owner {
		p.heldUp[1] = p.heldUp[0]
	}
	p.heldUp[0] = heldUpRequest{owner, time.Now()}
}

// contended reports whether work has lately been in the way of another owner's quick request.
func (p *process) contended(owner string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	latest := p.heldUp[0]
	if latest.owner == owner {
		latest = p.heldUp[1]
	}
	return time.Since(latest.at) < contendedFor
}
