package budget

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"waypost/internal/domain/problem"
)

// Queue lends out a capacity, such as slots or bytes of memory. One owner holds at most a limit's value
// of it, and what comes free goes to the waiting owner who holds least. It is safe for concurrent use.
type Queue struct {
	budgets    *Budgets
	limit      Limit
	share      int
	maxWaiting int

	mu     sync.Mutex
	free   int
	owners map[string]*holder // Only those who hold or wait.
	turns  uint64
}

type holder struct {
	held     int
	admitted int // How many entries hold that capacity.
	waiting  []*waiter
	lastTurn uint64
}

type waiter struct {
	size     int
	admitted chan struct{}
}

// Queue makes a queue whose capacity is a number of owners' shares. maxWaiting bounds each owner's line.
func (b *Budgets) Queue(limit Limit, shares, maxWaiting int) *Queue {
	limit = b.Get(limit)
	share := max(int(limit.Value), 1)
	return &Queue{budgets: b, limit: limit, share: share, maxWaiting: maxWaiting, free: shares * share, owners: map[string]*holder{}}
}

// Enter waits for the owner's turn, and takes size of the capacity until leave is called. A size above
// an owner's share counts as the whole share. An owner whose line is full, or whose own work keeps it
// waiting until ctx's deadline, gets a 429.
func (q *Queue) Enter(ctx context.Context, owner string, size int) (leave func(), err error) {
	w := &waiter{size: min(max(size, 1), q.share), admitted: make(chan struct{})}
	if !q.join(owner, w) {
		return nil, q.budgets.Refuse(owner, q.limit, time.Second)
	}
	leave = sync.OnceFunc(func() { q.remove(owner, w) })
	select {
	case <-w.admitted:
		return leave, nil
	default:
	}
	ownFault := q.hasOtherWork(owner, w)
	if ownFault {
		q.budgets.Note(owner, q.limit, Delayed)
	}
	select {
	case <-w.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
	}
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, ctx.Err()
	case ownFault:
		return nil, q.budgets.Refuse(owner, q.limit, time.Second)
	}
	return nil, problem.Unavailable("this server is busy with many owners' %s: try again", q.limit.What)
}

// Entries is how many times an owner holds or waits for some of the capacity.
func (q *Queue) Entries(owner string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.owners[owner]
	if h == nil {
		return 0
	}
	return h.admitted + len(h.waiting)
}

// join puts a waiter at the end of its owner's line, unless that is full.
func (q *Queue) join(owner string, w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.owners[owner]
	if h == nil {
		h = &holder{}
		q.owners[owner] = h
	}
	h.waiting = append(h.waiting, w)
	q.admit()
	if len(h.waiting) <= q.maxWaiting {
		return true
	}
	h.waiting = h.waiting[:len(h.waiting)-1]
	q.forgetIfIdle(owner)
	return false
}

func (q *Queue) hasOtherWork(owner string, w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.owners[owner]
	return slices.Contains(h.waiting, w) && (h.held > 0 || h.waiting[0] != w)
}

// remove takes a waiter out of its line, or else gives back what it holds.
func (q *Queue) remove(owner string, w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.owners[owner]
	if i := slices.Index(h.waiting, w); i >= 0 {
		h.waiting = slices.Delete(h.waiting, i, i+1)
	} else {
		h.held -= w.size
		h.admitted--
		q.free += w.size
	}
	q.forgetIfIdle(owner)
	q.admit()
}

func (q *Queue) forgetIfIdle(owner string) {
	if h := q.owners[owner]; h.held == 0 && len(h.waiting) == 0 {
		delete(q.owners, owner)
	}
}

// admit lets waiters in while the next in turn fits. Smaller ones do not pass it, or it could wait for ever.
func (q *Queue) admit() {
	for {
		next := q.nextInTurn()
		if next == nil || next.waiting[0].size > q.free {
			return
		}
		w := next.waiting[0]
		next.waiting = next.waiting[1:]
		next.held += w.size
		next.admitted++
		q.free -= w.size
		q.turns++
		next.lastTurn = q.turns
		close(w.admitted)
	}
}

// nextInTurn is the waiting owner within its share who holds least, and among equals has waited longest.
func (q *Queue) nextInTurn() (next *holder) {
	for _, h := range q.owners {
		if len(h.waiting) == 0 || h.held+h.waiting[0].size > q.share {
			continue
		}
		if next == nil || h.held < next.held || h.held == next.held && h.lastTurn < next.lastTurn {
			next = h
		}
	}
	return next
}
