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
	// A client may try 5 wrong passwords a minute on a link, and all clients together 120.
	attemptWindow = time.Minute
	clientCost    = attemptWindow / 5
	linkCost      = attemptWindow / 120
	// Checking a right password costs a hash too, so a client may try 60 a minute in all, right or wrong.
	hashCost = attemptWindow / 60
)

// Attempts limits the guessing of passwords, in fixed memory. It is safe for concurrent use.
type Attempts struct {
	seed      maphash.Seed
	paidUntil [attemptSlots]atomic.Int64
}

// NewAttempts makes a limiter with no attempts counted.
func NewAttempts() *Attempts { return &Attempts{seed: maphash.MakeSeed()} }

// Take counts an attempt before the password is checked, so that parallel guesses cannot exceed the limit.
// It returns nil if the attempt is refused. Otherwise, call refund unless the password proves wrong.
func (a *Attempts) Take(key link.Key, address netip.Addr, now time.Time) (refund func()) {
	type guesser struct {
		link.Key
		subscriber [16]byte
	}
	own := &a.paidUntil[maphash.Comparable(a.seed, guesser{key, subscriberOf(address)})%attemptSlots]
	all := &a.paidUntil[maphash.Comparable(a.seed, key)%attemptSlots]
	hashes := &a.paidUntil[maphash.Comparable(a.seed, subscriberOf(address))%attemptSlots]
	if !tryCharge(hashes, hashCost, attemptWindow, now) {
		return nil
	}
	if !tryCharge(own, clientCost, attemptWindow, now) {
		return nil
	}
	if !tryCharge(all, linkCost, attemptWindow, now) {
		own.Add(-int64(clientCost))
		return nil
	}
	return func() {
		own.Add(-int64(clientCost))
		all.Add(-int64(linkCost))
	}
}
