package budget

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/problem"
)

// The limits on one owner's stats, lists, history, exports and dry runs, in each role that answers them.
var (
	// ReadTime defaults to 15% of each core.
	ReadTime = Limit{
		Name: "read-time", What: "spent on reads each second", Unit: Time,
		Value: float64(time.Duration(max(runtime.GOMAXPROCS(0), 2)) * 150 * time.Millisecond),
	}
	// ReadsAtOnce defaults to one for every two cores. At most three, so that an owner's
	// stats and lists together leave some of SQLite's readers free.
	ReadsAtOnce = Limit{
		Name: "reads-at-once", What: "reads of one kind running at once",
		Value: float64(min(max(runtime.GOMAXPROCS(0)/2, 1), 3)),
	}
	// PagesAtOnce bounds the memory that a console holds for an owner's lists, history and exports.
	PagesAtOnce = Limit{Name: "pages-at-once", What: "pages of links being read or sent at once", Value: 4}
)

var readLimits = []Limit{ReadTime, ReadsAtOnce, PagesAtOnce}

const (
	// WaitingReads is how many of one owner's reads can wait in a line.
	WaitingReads = 1024
	// EveryOwner is a number of shares that gives a Queue room for all owners at once.
	EveryOwner = 1 << 16
	// readPatience is the longest wait for a turn. It leaves a read part of its deadline to run in.
	readPatience = 10 * time.Second
)

// Reads has owners take turns at one kind of read, and charges each read by the time that it takes.
type Reads struct {
	// Discount, if set, divides the time charged. It is for reads that mostly wait for another machine.
	Discount int

	budgets *Budgets
	spent   *Rate
	// An owner waits out its debt holding a place in own, so that it keeps nobody from shared.
	own, shared *Queue
}

// Reads makes turns for a number of owners at once. spent is a Rate of ReadTime, which several kinds can share.
func (b *Budgets) Reads(spent *Rate, owners int) *Reads {
	return &Reads{
		budgets: b,
		spent:   spent,
		own:     b.Queue(ReadsAtOnce, EveryOwner, WaitingReads),
		shared:  b.Queue(ReadsAtOnce, owners, WaitingReads),
	}
}

// Do runs read in the owner's turn, unless ctx ends first. read must stop when ctx ends.
func (r *Reads) Do(ctx context.Context, owner string, read func() error) error {
	asked := time.Now()
	waiting, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	leaveOwn, err := r.own.Enter(waiting, owner, 1)
	if err != nil {
		return err
	}
	defer leaveOwn()
	if err := r.spent.Spend(waiting, owner, 0, readPatience); err != nil {
		return err
	}
	heldBack := time.Since(asked) > time.Second
	leaveShared, err := r.shared.Enter(waiting, owner, 1)
	if err != nil {
		return err
	}
	defer leaveShared()
	if err := ctx.Err(); err != nil {
		return err
	}

	began, yieldedBefore := time.Now(), giveway.Yielded(ctx)
	err = read()
	if problem.Status(err) == http.StatusServiceUnavailable && ctx.Err() == nil {
		return err // Time lost to an outage is not the owner's doing.
	}
	yielded := giveway.Yielded(ctx) - yieldedBefore
	r.spent.Charge(owner, int(time.Since(began)-yielded)/max(r.Discount, 1))
	switch {
	case err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return err
	case heldBack:
		return r.budgets.Refuse(owner, r.spent.limit, time.Since(began))
	}
	return problem.Unavailable("this read did not finish within %s: ask for less, or try again", time.Since(asked).Round(time.Second))
}
