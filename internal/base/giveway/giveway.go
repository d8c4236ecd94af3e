// Package giveway has costly work stand back for quick requests, and while other work waits for a processor.
// Go's scheduler has no priorities, so a request that takes ten steps would otherwise wait behind such work ten times.
package giveway

import (
	"cmp"
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"waypost/internal/base/retry"
)

const (
	// slowdown is how many times as long work takes while it gives way.
	slowdown = 4
	// longestRest is for a step that was mostly spent waiting.
	longestRest = time.Second
	// A gap is a moment with an idle processor and no other owner's quick request. After its rest,
	// a step waits for one for up to gapFactor times the step's own length.
	gapFactor      = 2
	longestGapWait = 500 * time.Millisecond
	// Work counts as long once it has run for shortWork. From then on it gives way after each slice.
	shortWork = 20 * time.Millisecond
	slice     = 2 * time.Millisecond
)

// process knows who wants the processors.
type process struct {
	// demand is how many goroutines have or wait for a processor, the caller included.
	demand func() (goroutines, processors int)
	// resting counts the pieces of long work that are pausing for quick requests.
	resting atomic.Int64

	mu sync.Mutex
	// underWay counts the quick requests of each owner who has any.
	underWay map[string]int
	// heldUp is the last two owners whose quick requests found no idle processor, newest first.
	// With two, a job can skip its own owner and still see another.
	heldUp [2]heldUpRequest
}

type heldUpRequest struct {
	owner string
	at    time.Time
}

// thisProcess is global because the processors are.
var thisProcess = newProcess(currentDemand)

func newProcess(demand func() (goroutines, processors int)) *process {
	return &process{demand: demand, underWay: map[string]int{}}
}

func currentDemand() (goroutines, processors int) {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	running, runnable := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	return int(running + runnable), runtime.GOMAXPROCS(0)
}

// After follows one step of long work, and pauses if other work needs the processors.
// It reports whether ctx is still alive.
func After(ctx context.Context, began time.Time) bool {
	return thisProcess.rest(ctx, time.Since(began))
}

func (p *process) rest(ctx context.Context, worked time.Duration) bool {
	goroutines, processors := p.demand()
	j, spare := jobOf(ctx), spareTime(ctx)
	switch {
	case spare > 0 && p.contended(j.owner):
		// All long work shares a quarter of one processor in each pair, so more pieces rest for longer.
		pairs := max(processors/2, 1)
		sharers := max(int(p.resting.Add(1))/pairs, 1)
		began := time.Now()
		retry.Pause(ctx, min(restAfter(worked, slowdown*sharers), spare))
		j.noteYield(began)
		p.resting.Add(-1)
	case goroutines > processors:
		retry.Pause(ctx, restAfter(worked, slowdown))
	}
	p.awaitGap(ctx, min(gapFactor*worked, longestGapWait))
	return ctx.Err() == nil
}

// restAfter is the pause that makes a step last a number of times as long.
func restAfter(worked time.Duration, times int) time.Duration {
	return min(time.Duration(times-1)*worked, longestRest)
}

// Loop is work of unknown length, made of many small steps. The zero value is ready, for one goroutine.
type Loop struct {
	// Short, if set, replaces the 20 ms for which work counts as short.
	Short time.Duration

	sliceEnds time.Time
}

// Step is called between steps. It never pauses short work. It reports whether ctx is still alive.
func (l *Loop) Step(ctx context.Context) bool { return l.step(ctx, thisProcess) }

func (l *Loop) step(ctx context.Context, p *process) bool {
	now := time.Now()
	if l.sliceEnds.IsZero() {
		l.sliceEnds = now.Add(cmp.Or(l.Short, shortWork))
	}
	if now.Before(l.sliceEnds) {
		return true
	}
	// A step can overrun its slice, but a long gap between two steps was spent waiting.
	worked := min(slice+now.Sub(l.sliceEnds), shortWork)
	alive := p.rest(ctx, worked)
	l.sliceEnds = time.Now().Add(slice)
	return alive
}
