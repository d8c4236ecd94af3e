// Package scan rate-limits clients that guess: at codes that do not exist, and at passwords. Codes are
// checked only on a cache miss, so the limit never keeps a visitor from a cached link.
package scan

import (
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// slots is fixed, so memory is too. Clients that share a slot share an allowance.
	slots = 1 << 18
	// Each miss adds to a client's debt, a duration that runs down in real time. At burst it is refused.
	burst = 20 * time.Second
	// A network has the allowance of networkShare clients.
	networkShare = 10
	// A client whose debt reaches suspectAfter is probably scanning. All such clients together get
	// suspectLookups a second, so that many slow scanners cannot crowd out real links.
	suspectAfter   = time.Second
	suspectLookups = 2000
)

// Verdict says what to do with a lookup.
type Verdict int

// The verdicts.
const (
	Allow Verdict = iota
	// Limit means that this client has had too many misses.
	Limit
	// Shed means that suspected scanners have used up their shared allowance.
	Shed
)

// Guard is safe for concurrent use. A nil Guard allows everything.
type Guard struct {
	cost     time.Duration
	asn      func(netip.Addr) uint32
	seed     maphash.Seed
	suspects *rate.Limiter
	// paidUntil holds, for each slot, the time at which its debt will be zero.
	paidUntil [slots]atomic.Int64
}

// New allows each client some misses a second, or any number for zero. asn returns an address's network, or 0.
func New(missesPerSecond float64, asn func(netip.Addr) uint32) *Guard {
	if missesPerSecond == 0 {
		return nil
	}
	return &Guard{
		cost: time.Duration(float64(time.Second) / missesPerSecond), asn: asn, seed: maphash.MakeSeed(),
		suspects: rate.NewLimiter(suspectLookups, suspectLookups),
	}
}

// Client is the address and the network that a miss is charged to.
type Client struct {
	own, network *atomic.Int64
	// Suspect means that it is probably scanning.
	Suspect bool
}

// Admit judges a lookup before it is made.
func (g *Guard) Admit(address netip.Addr, now time.Time) (Client, Verdict) {
	if g == nil {
		return Client{}, Allow
	}
	client := Client{own: &g.paidUntil[maphash.Comparable(g.seed, subscriberOf(address))%slots]}
	debt := time.Duration(client.own.Load() - now.UnixNano())
	if debt >= burst {
		return client, Limit
	}
	if network := g.asn(address); network != 0 {
		client.network = &g.paidUntil[maphash.Comparable(g.seed, network)%slots]
		if time.Duration(client.network.Load()-now.UnixNano()) >= burst {
			return client, Limit
		}
	}
	client.Suspect = debt >= suspectAfter
	if client.Suspect {
		allowed := g.suspects.AllowN(now, 1)
		if !allowed {
			return client, Shed
		}
	}
	return client, Allow
}

// Missed counts a lookup that found nothing.
func (g *Guard) Missed(client Client, now time.Time) {
	if client.own != nil {
		charge(client.own, g.cost, now)
	}
	if client.network != nil {
		charge(client.network, g.cost/networkShare, now)
	}
}

// charge adds cost to a slot's debt.
func charge(paidUntil *atomic.Int64, cost time.Duration, now time.Time) {
	for {
		old := paidUntil.Load()
		if paidUntil.CompareAndSwap(old, max(old, now.UnixNano())+int64(cost)) {
			return
		}
	}
}

// subscriberOf returns the part of an address that identifies a client.
func subscriberOf(address netip.Addr) [16]byte {
	subscriber := address.As16()
	if address.Is6() {
		clear(subscriber[8:]) // One subscriber has a whole /64.
	}
	return subscriber
}
