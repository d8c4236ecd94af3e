package writer

import (
	"context"
	"sync/atomic"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
	"waypost/internal/views/linkview"
)

const (
	// An owner is light while it has less than 1/lightShare of the tail, and an event small below 1/smallShare.
	// A light owner's small events are never held back.
	lightShare = 256
	smallShare = 4096

	backlogPoll = 50 * time.Millisecond
)

// backlog keeps the tail from overflowing, by holding back the owners whose events the link store lacks.
type backlog struct {
	view    *linkview.View
	budgets *budget.Budgets
	limit   budget.Limit
	// appending is the bytes on their way to the log, which the view has yet to count.
	appending atomic.Int64
}

// hasRoom gives an owner as much as remains free of twice the limit. A lone owner thus gets the limit,
// and any number of owners leave some of it, and half of the tail, to the next.
func (l *backlog) hasRoom(owner string) bool {
	now := l.view.Backlog(owner)
	shared := min(2*int(l.limit.Value), now.Capacity/2)
	return now.Own < shared-now.All || now.Own < now.Capacity/lightShare
}

// await waits for the store to catch up with the payer's events.
func (l *backlog) await(ctx context.Context, b *bill) error {
	if l.hasRoom(b.payer) {
		return nil
	}
	l.budgets.Note(b.payer, l.limit, budget.Delayed)
	for b.patience() > backlogPoll {
		if !retry.Pause(ctx, backlogPoll) {
			return ctx.Err()
		}
		if l.hasRoom(b.payer) {
			return nil
		}
	}
	return l.refuse(b)
}

// reserve keeps room for an event until release. It stops what await cannot: many large events at once.
func (l *backlog) reserve(b *bill, size int) error {
	if size <= b.reserved {
		return nil
	}
	appending := int(l.appending.Add(int64(size - b.reserved)))
	b.reserved = size
	now := l.view.Backlog(b.payer)
	light := now.Own < now.Capacity/lightShare && size < now.Capacity/smallShare
	if light || now.All+appending <= now.Capacity*3/4 {
		return nil
	}
	return l.refuse(b)
}

func (l *backlog) release(b *bill) { l.appending.Add(-int64(b.reserved)) }

func (l *backlog) refuse(b *bill) error {
	if b.payer == access.System().Owner {
		return problem.Unavailable("the link store is too far behind the log")
	}
	return l.budgets.Refuse(b.payer, l.limit, time.Second)
}
