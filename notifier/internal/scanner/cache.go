package scanner

import "time"

const (
	// verdictLife is short, since a page can be listed minutes after a campaign has begun.
	verdictLife = 10 * time.Minute
	maxVerdicts = 50_000
)

// digest is a keyed hash.
type digest [16]byte

// verdicts are the recent ones, by destination. When the newer half is full, the older is dropped.
type verdicts struct{ newer, older map[digest]verdict }

func (c *verdicts) get(destination digest, now time.Time) (verdict, bool) {
	found, known := c.newer[destination]
	if !known {
		found = c.older[destination]
	}
	return found, now.Before(found.expires)
}

func (c *verdicts) put(destination digest, v verdict, now time.Time) {
	latest := now.Add(verdictLife)
	if v.expires.IsZero() || v.expires.After(latest) {
		v.expires = latest
	}
	if c.newer == nil || len(c.newer) >= maxVerdicts/2 {
		c.newer, c.older = map[digest]verdict{}, c.newer
	}
	c.newer[destination] = v
}
