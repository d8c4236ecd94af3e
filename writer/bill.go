package writer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"waypost/internal/domain/budget"
	"waypost/writer/internal/decide"
)

// errCreateUnpaid has a create let go of its stripe, wait for the owner's rate, and be decided again.
var errCreateUnpaid = errors.New("the owner must wait for the create rate")

// bill follows what one command costs.
type bill struct {
	// payer is the owner of the key that sent it, and linkOwner that of the link it has found.
	payer, linkOwner string
	// waitUntil ends all waiting for budgets. It leaves time to do the work, or for a 429 to reach the caller.
	waitUntil time.Time
	// batched has the event share a sync to disk with others.
	batched bool
	// creates is the rate that has yet to be paid for a new link, or nil.
	creates *budget.Rate
	// read is the bytes of the links that were looked up, and reserved the room kept in the tail.
	read     atomic.Int64
	reserved int
}

// newBill allows half of the time until ctx's deadline for waiting.
func newBill(ctx context.Context, decision decide.Context) *bill {
	deadline, _ := ctx.Deadline()
	return &bill{payer: decision.Principal.Owner, waitUntil: time.Now().Add(time.Until(deadline) / 2), batched: decision.Command.GetBulk()}
}

func (b *bill) patience() time.Duration { return time.Until(b.waitUntil) }

// tryCreate pays for a new link just before it is appended, so that a refused or repeated create is not counted.
func (b *bill) tryCreate() error {
	if b.creates == nil {
		return nil
	}
	paid := b.creates.Try(b.payer, 1)
	if !paid {
		return errCreateUnpaid
	}
	b.creates = nil
	return nil
}

func (b *bill) awaitCreate(ctx context.Context) error {
	if err := b.creates.Spend(ctx, b.payer, 1, b.patience()); err != nil {
		return err
	}
	b.creates = nil
	return nil
}
