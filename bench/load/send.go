package load

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"waypost/internal/app/client"
)

const (
	tick = time.Millisecond
	// maxBacklog is how many requests can wait for a connection. Later ones are errors.
	maxBacklog = 1 << 20
	// zipfExponent is just above 1, which the generator needs.
	zipfExponent = 1.01
)

func (r *run) send(ctx context.Context) *Report {
	// A queue for each target, or the healthy ones would take over a stalled one's share and hide it.
	backlog := min(maxBacklog/len(r.targets), 10*r.Rate)
	visits, creates := make([]chan request, len(r.targets)), make(chan request, backlog)
	for i := range visits {
		visits[i] = make(chan request, backlog)
	}
	report := &Report{Scenario: r.Scenario, Rate: r.Rate, Targets: r.Targets, Owner: r.owner}
	began := time.Now()
	var workers, watching sync.WaitGroup
	for i := range r.Connections {
		workers.Go(func() {
			b := newBrowser(r.targets[i%len(r.targets)])
			defer b.client.CloseIdleConnections()
			for next := range visits[i%len(visits)] {
				r.ledger.record(next, r.visit(ctx, b, next))
			}
		})
	}
	for range apiCalls {
		workers.Go(func() {
			for next := range creates {
				r.ledger.record(next, r.create(ctx, next))
			}
		})
	}
	ended := make(chan struct{})
	watching.Go(func() { report.Timeline = r.watch(context.WithoutCancel(ctx), began, ended) })
	turn := 0
	r.schedule(ctx, began, func(next request) {
		turn++
		queue := visits[turn%len(visits)]
		if next.kind == create {
			queue = creates
		}
		select {
		case queue <- next:
		default:
			r.ledger.record(next, unsent)
		}
	})
	for _, queue := range visits {
		close(queue)
	}
	close(creates)
	workers.Wait()
	close(ended)
	watching.Wait()
	report.StartedAt, report.Seconds = began.UTC(), time.Since(began).Seconds()
	report.Interrupted = ctx.Err() != nil
	r.ledger.fill(report)
	return report
}

// schedule emits each request when it is due, and never waits for an answer.
func (r *run) schedule(ctx context.Context, began time.Time, emit func(request)) {
	random := rand.New(rand.NewPCG(r.Seed, 0))
	m := &moment{random: random, zipf: rand.NewZipf(random, zipfExponent, 1, uint64(r.Links-2)), links: r.Links}
	var owed float64 // Requests that are due and not yet emitted.
	var creates int
	step := tick
	if r.scenario.inBursts {
		step = time.Second
	}
	for m.elapsed = 0; m.elapsed < r.Duration && ctx.Err() == nil; m.elapsed += step {
		due := began.Add(m.elapsed)
		time.Sleep(time.Until(due))
		pace := 1.0
		m.progress = float64(m.elapsed) / float64(r.Duration)
		if r.scenario.pace != nil {
			pace = r.scenario.pace(m.progress)
		}
		owed += pace * float64(r.Rate) * step.Seconds()
		for ; owed >= 1-1e-9; owed-- {
			next := r.scenario.choose(m)
			if next.kind == create {
				creates++
				if creates > maxLinks {
					next = m.popular()
				}
			}
			next.due = due
			next.visitor = random.Uint32N(uint32(r.Visitors))
			if next.kind == guess {
				next.visitor = math.MaxUint32 - random.Uint32N(scanners)
			}
			emit(next)
		}
	}
}

// tooLate keeps a backlog from prolonging the run.
func tooLate(ctx context.Context, next request) bool {
	return ctx.Err() != nil || time.Since(next.due) > requestTimeout
}

func (r *run) visit(ctx context.Context, b *browser, next request) int {
	if tooLate(ctx, next) {
		return unsent
	}
	if next.kind == guess {
		return b.get("no-"+strconv.FormatUint(rand.Uint64(), 36), next.visitor)
	}
	return b.get(r.codes[next.link], next.visitor)
}

func (r *run) create(ctx context.Context, next request) int {
	if tooLate(ctx, next) {
		return unsent
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if _, err := r.createLink(ctx); err != nil {
		return client.Status(err)
	}
	return http.StatusCreated
}
