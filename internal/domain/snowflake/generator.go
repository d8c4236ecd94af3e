package snowflake

import (
	"errors"
	"sync"
	"time"
)

// Reasons for which a generator refuses rather than risk repeating an id.
var (
	ErrNoLease    = errors.New("no worker id is leased for the present time")
	ErrClockBack  = errors.New("the clock went back")
	ErrClockRange = errors.New("the clock is outside the years 2026 to 2095")
)

// maxClockWait is how far the clock may step back before Next fails instead of waiting.
const maxClockWait = 250 * time.Millisecond

// Lease is the exclusive right to mint with a worker id at times in (After, Until], in Unix milliseconds.
// A worker id's leases never overlap, so ids stay unique even if clocks are wrong.
type Lease struct {
	Worker       uint32
	After, Until int64
}

// Generator mints one region's ids. It is safe for concurrent use.
type Generator struct {
	region uint32
	now    func() time.Time

	mu       sync.Mutex
	lease    Lease
	last     int64 // The latest id's time, in Unix milliseconds.
	sequence uint32
}

// NewGenerator makes a generator that mints nothing until it is given a lease.
func NewGenerator(region uint32, now func() time.Time) *Generator {
	return &Generator{region: region, now: now}
}

// SetLease replaces the lease.
func (g *Generator) SetLease(lease Lease) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lease = lease
}

// Surrender ends the lease and gives the last millisecond that was used.
func (g *Generator) Surrender() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	used := max(g.last, g.lease.After)
	g.lease = Lease{}
	return used
}

// Next mints an id.
func (g *Generator) Next() (ID, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		now := g.now().UnixMilli()
		behind := time.Duration(max(g.last, g.lease.After+1)-now) * time.Millisecond
		switch {
		case now < epochUnixMilli || now >= epochUnixMilli+1<<timeBits:
			return 0, ErrClockRange
		case now > g.lease.Until:
			return 0, ErrNoLease
		case behind > maxClockWait:
			return 0, ErrClockBack
		case behind > 0:
			time.Sleep(behind)
			continue
		case now > g.last:
			g.last = now
			g.sequence = 0
		case g.sequence == 1<<sequenceBits-1:
			continue // This millisecond's ids are used up. Spin, because a sleep would take too long.
		default:
			g.sequence++
		}
		return compose(now, g.region, g.lease.Worker, g.sequence), nil
	}
}
