package scan

import (
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"

	"waypost/internal/domain/link"
)

const (
	attemptSlots = 1 << 16
	// A client has 5 wrong passwords a minute on a link, and all clients together 120.
	attemptWindow = time.Minute
	clientCost    = attemptWindow / 5
	linkCost      = attemptWindow / 120
	// Right ones cost a hash too, so a client has 60 of any kind on all links.
	hashCost = attemptWindow / 60
)

// Attempts limits the guessing of passwords, in fixed memory. It is safe for concurrent use.
type Attempts struct {
	seed      maphash.Seed
	paidUntil [attemptSlots]atomic.Int64
}

// NewAttempts has counted none.
func NewAttempts() *Attempts { return &Attempts{seed: maphash.MakeSeed()} }

// Take counts an attempt before it is checked, so that many at once gain nothing. refund is nil if
// the attempt is refused, and takes it back.
func (a *Attempts) Take(key link.Key, address netip.Addr, now time.Time) (refund func()) {
	type guesser struct {
		link.Key
		holder [16]byte
	}
	own := &a.paidUntil[maphash.Comparable(a.seed, guesser{key, holderOf(address)})%attemptSlots]
	all := &a.paidUntil[maphash.Comparable(a.seed, key)%attemptSlots]
	if !spend(&a.paidUntil[maphash.Comparable(a.seed, holderOf(address))%attemptSlots], hashCost, now) || !spend(own, clientCost, now) {
		return nil
	}
	if !spend(all, linkCost, now) {
		own.Add(-int64(clientCost))
		return nil
	}
	return func() {
		own.Add(-int64(clientCost))
		all.Add(-int64(linkCost))
	}
}

func spend(paidUntil *atomic.Int64, cost time.Duration, now time.Time) bool {
	for {
		old := paidUntil.Load()
		next := max(old, now.UnixNano()) + int64(cost)
		if next > now.Add(attemptWindow).UnixNano() {
			return false
		}
		if paidUntil.CompareAndSwap(old, next) {
			return true
		}
	}
}
