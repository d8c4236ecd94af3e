package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"waypost/internal/domain/api"
)

const (
	minPasswordRate, minUseRate = 500, 2000
	gateLength                  = 4 * time.Second
)

// newGate creates a link with a gate. It waits out whatever an earlier input has left the owner owing.
func (o *firstOwner) newGate(ctx context.Context, gate api.Options) (code string, err error) {
	code = fmt.Sprint("gate", o.serial.Add(1))
	return code, keepTrying(ctx, func() error {
		_, err := o.api.Shorten(ctx, api.NewLink{LongURL: destination, Alias: code, Options: gate})
		return err
	})
}

// usedExactly reports whether every visitor was served, the link counted each redirect, and it was used up at its limit and no sooner.
func (o *firstOwner) usedExactly(ctx context.Context, code string, limit int, answers statusCounts) (got string, exact bool) {
	var link *api.Link
	err := keepTrying(ctx, func() (err error) {
		link, err = o.api.Get(ctx, code)
		return err
	})
	if err != nil || link.Uses == nil {
		return fmt.Sprintf("%s, and no count of uses: %v", answers, err), false
	}
	uses := int(*link.Uses)
	return fmt.Sprintf("%s; %s of %s used", answers, grouped(uses), grouped(limit)), exactUses(answers, uses, limit)
}

func exactUses(answers statusCounts, uses, limit int) bool {
	if uses != answers[http.StatusFound] || uses > limit {
		return false
	}
	if uses == limit {
		return answers.only(http.StatusFound, http.StatusGone)
	}
	return answers.only(http.StatusFound)
}

// limitedCrowd sets a limit that the crowd reaches late in the turn, if the server keeps up.
func limitedCrowd(ctx context.Context, o *firstOwner, t turn) (excessRun, error) {
	crowd := callers{count: 200, every: 50 * time.Millisecond, staggered: true}
	limit := 3500 * int(t.length.Seconds())
	code, err := o.newGate(ctx, api.Options{MaxClicks: new(uint64(limit))})
	return func(ctx context.Context) excessOutcome {
		answers := crowd.repeat(ctx, t.length, func() int { return o.visitors.visit(code, "") })
		got, exact := o.usedExactly(ctx, code, limit, answers)
		return excessOutcome{got: got, right: exact && answers[http.StatusFound] >= limit/10}
	}, err
}

func passwordCrowd(ctx context.Context, o *firstOwner, t turn) (excessRun, error) {
	// Each sender's visit ends before its next is due, so the rate holds however slow the server is.
	crowd := callers{count: 40 * int(callPatience.Seconds()), every: callPatience, staggered: true}
	code, err := o.newGate(ctx, api.Options{Password: new(rightPassword)})
	return func(ctx context.Context) excessOutcome {
		answers := crowd.repeat(ctx, t.length, func() int { return o.visitors.visit(code, rightPassword) })
		return excessOutcome{got: answers.String(), right: answers.only(http.StatusSeeOther)}
	}, err
}

// measureGates offers each gate twice its target, with nothing else running.
func (o *firstOwner) measureGates(ctx context.Context) ([]row, error) {
	progress("  %s: right passwords, then uses, on one link", partGates)
	locked, err := o.newGate(ctx, api.Options{Password: new(rightPassword)})
	if err != nil {
		return nil, err
	}
	// Half of what is offered, so that a server which meets the target uses the link up.
	limit := minUseRate * int(gateLength.Seconds())
	limited, err := o.newGate(ctx, api.Options{MaxClicks: new(uint64(limit))})
	if err != nil {
		return nil, err
	}

	began := time.Now()
	answers := twiceTheRate(minPasswordRate).repeat(ctx, gateLength, func() int { return o.visitors.visit(locked, rightPassword) })
	rate := float64(answers[http.StatusSeeOther]) / time.Since(began).Seconds()
	passwords := row{
		what: fmt.Sprintf("Right passwords a second on one link, of up to %s offered (%s)", grouped(2*minPasswordRate), answers), figure: grouped(rate),
		target: fmt.Sprintf("≥ %d, none refused", minPasswordRate), met: rate >= minPasswordRate && answers.only(http.StatusSeeOther),
	}

	began = time.Now()
	var untilLastUse atomic.Int64
	answers = twiceTheRate(minUseRate).repeat(ctx, gateLength, func() int {
		status := o.visitors.visit(limited, "")
		if status == http.StatusFound {
			untilLastUse.Store(int64(time.Since(began)))
		}
		return status
	})
	rate = float64(answers[http.StatusFound]) / time.Duration(max(untilLastUse.Load(), 1)).Seconds()
	got, exact := o.usedExactly(ctx, limited, limit, answers)
	uses := row{
		what: fmt.Sprintf("Uses a second of one link, of up to %s offered (%s)", grouped(2*minUseRate), got), figure: grouped(rate),
		target: fmt.Sprintf("≥ %s, exact", grouped(minUseRate)), met: rate >= minUseRate && exact,
	}
	return []row{passwords, uses}, ctx.Err()
}

// twiceTheRate offers twice a target, from enough visitors to meet it while each waits a fifth of a second.
func twiceTheRate(perSecond int) callers {
	return callers{count: perSecond / 5, every: 100 * time.Millisecond, staggered: true}
}
