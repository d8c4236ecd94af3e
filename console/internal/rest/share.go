package rest

import (
	"context"
	"net/http"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/access"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
)

const (
	// patience is how long a request waits for each of its owner's budgets. Clients often give up after 30 s.
	patience = 20 * time.Second
	// readSlots is how many requests a read counts as, since its answer is built before its size is known.
	readSlots = 8
	// fewRequests is more than a dashboard page makes at once.
	fewRequests = 12
	// busyOwnerWait leaves time to refuse an oversized request within a second.
	busyOwnerWait = 250 * time.Millisecond
	// smallBytes of a body are read before any memory is set aside.
	smallBytes = 8 << 10
	// freeBytes is the memory up to which a body or an answer is bounded by the number of requests alone.
	freeBytes = 64 << 10
	// The processor time that a byte of JSON takes, roughly.
	decodeTime = 20 * time.Nanosecond
	encodeTime = 5 * time.Nanosecond

	keyCheckEvery = 100 * time.Millisecond
	// lastWords is the time for writing an answer that must not linger.
	lastWords = time.Second
)

var errRevoked = problem.New(http.StatusUnauthorized, "", "this API key was revoked or has expired, this session has ended, or its owner was erased")

// shares divides the server between owners.
type shares struct {
	requests, bodies, answers *budget.Queue
	processor                 *budget.Rate
	// readers is keyed by the id of a share of stats.
	readers *budget.Queue
}

func newShares(budgets *budget.Budgets) shares {
	return shares{
		requests: budgets.Queue(budget.Requests, 32, 768),
		bodies:   budgets.Queue(budget.RequestMemory, 16, 1024),
		// A waiting answer is in memory already, so few may wait.
		answers:   budgets.Queue(budget.RequestMemory, 16, 8),
		processor: budgets.Rate(budget.RequestTime, time.Second),
		readers:   newReaderQueue(),
	}
}

func enter(ctx context.Context, queue *budget.Queue, owner string, size int) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return queue.Enter(ctx, owner, size)
}

// takeTurn waits for the owner's share of the server. A small request of an owner who has few under way
// gets the right of way, and an owner who has many gives way to those.
func (a *API) takeTurn(ctx context.Context, slots int) (func(), error) {
	e := exchangeOf(ctx)
	leave, err := enter(ctx, a.shares.requests, e.who.Account(), slots)
	if err != nil {
		return nil, err
	}
	if err := a.Spend(ctx, 0); err != nil {
		leave()
		return nil, err
	}
	if a.shares.requests.Entries(e.who.Account()) > fewRequests {
		giveway.Before(ctx, busyOwnerWait)
		return leave, nil
	}
	if e.r.ContentLength > freeBytes {
		return leave, nil
	}
	done := giveway.Quick(ctx)
	return func() {
		done()
		leave()
	}, nil
}

// Spend waits until the request's owner can afford some processor time.
func (a *API) Spend(ctx context.Context, cost time.Duration) error {
	return a.shares.processor.Spend(ctx, exchangeOf(ctx).who.Account(), int(cost), patience)
}

// Charge takes processor time that is spent already. The owner's next requests wait for any debt.
func (a *API) Charge(ctx context.Context, cost time.Duration) {
	a.shares.processor.Charge(exchangeOf(ctx).who.Account(), int(cost))
}

// whileAdmitted returns a context that ends, with errRevoked as its cause, when the principal loses their access.
func (a *API) whileAdmitted(parent context.Context, who access.Principal) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	// Most requests are over before the first check, and so need no goroutine.
	watcher := time.AfterFunc(keyCheckEvery, func() {
		for a.admits(who) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(keyCheckEvery):
			}
		}
		cancel(errRevoked)
	})
	return ctx, func() {
		watcher.Stop()
		cancel(nil)
	}
}

// heldAnswer charges a JSON answer to its owner for as long as the caller takes to read it. It keeps the
// status back until it knows the size, which it does at the first Write: huma writes JSON in one piece.
type heldAnswer struct {
	http.ResponseWriter
	api    *API
	r      *http.Request
	status int
	// reads is set if the request changes nothing, and so can still be refused.
	reads bool
}

func (h *heldAnswer) WriteHeader(status int) { h.status = status }

func (h *heldAnswer) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *heldAnswer) sendStatus() {
	if h.status != 0 {
		h.ResponseWriter.WriteHeader(h.status)
		h.status = 0
	}
}

func (h *heldAnswer) Write(data []byte) (int, error) {
	ctx := h.r.Context()
	timeout := writeTimeout
	if len(data) > freeBytes {
		h.api.Charge(ctx, time.Duration(len(data))*encodeTime)
		// Twice, for the values that it was encoded from.
		leave, err := enter(ctx, h.api.shares.answers, exchangeOf(ctx).who.Account(), 2*len(data))
		switch {
		case err == nil:
			defer leave()
		case h.reads:
			h.status = 0
			h.Header().Del("ETag")
			h.api.refuse(h.ResponseWriter, h.r, h.api.refusalOf(ctx, err))
			return len(data), nil
		default:
			timeout = lastWords // The change is made, so it cannot be refused.
		}
	}
	h.sendStatus()
	return writeWithin(ctx, h.ResponseWriter, data, timeout)
}
