// Package snowflake mints ids that are unique without coordination, and turns them into codes
// from which only the holder of the cluster secret can read the time and region.
package snowflake

import "time"

const (
	sequenceBits = 12
	workerBits   = 5
	regionBits   = 5
	timeBits     = 41

	// Workers and Regions are how many of each an id can tell apart.
	Workers = 1 << workerBits
	Regions = 1 << regionBits

	epochUnixMilli = 1767225600000 // 2026-01-01T00:00:00Z
)

// ID is 41 bits of milliseconds, 5 of region, 5 of worker and 12 of sequence.
type ID uint64

func compose(unixMilli int64, region, worker, sequence uint32) ID {
	return ID(unixMilli-epochUnixMilli)<<(regionBits+workerBits+sequenceBits) |
		ID(region)<<(workerBits+sequenceBits) | ID(worker)<<sequenceBits | ID(sequence)
}

// Time is when the id was minted.
func (id ID) Time() time.Time {
	return time.UnixMilli(int64(id>>(regionBits+workerBits+sequenceBits)) + epochUnixMilli)
}

// Region is where the id was minted.
func (id ID) Region() uint32 { return uint32(id>>(workerBits+sequenceBits)) % Regions }

// Worker is the worker id under which it was minted.
func (id ID) Worker() uint32 { return uint32(id>>sequenceBits) % Workers }
