// Package unknowncodes keeps the codes without a link that people ask for most. Each region has a bucket with
// one bounded value for each day, which its edges add to and every console reads.
package unknowncodes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"waypost/internal/domain/link"
)

const (
	// Crowd is how many different addresses a Count can prove.
	Crowd = 3

	// dayBytes bounds a stored day, in which a code takes at most entryBytes besides its text.
	dayBytes   = 128 << 10
	entryBytes = 24
)

// Count is what is known of one code.
type Count struct {
	Visits int64
	// Marks holds up to Crowd different bytes. An address always gives a code the same one, so they prove that
	// different addresses asked, across edges and days. A byte is too short to tell which.
	Marks string
	// Repeated means that an edge has seen the code more than once, even if the first visit found no room.
	Repeated bool
}

// Crowded reports whether at least Crowd different addresses asked for the code.
func (c Count) Crowded() bool { return len(c.Marks) >= Crowd && c.Visits >= Crowd }

// Counts is keyed by case-folded codes.
type Counts map[link.Key]Count

// Add adds to one code's count.
func (c Counts) Add(key link.Key, more Count) {
	sum := c[key]
	sum.Visits += more.Visits
	sum.Repeated = sum.Repeated || more.Repeated
	for i := range len(more.Marks) {
		if len(sum.Marks) < Crowd && strings.IndexByte(sum.Marks, more.Marks[i]) < 0 {
			sum.Marks += more.Marks[i : i+1]
		}
	}
	c[key] = sum
}

// Withdraw takes visits off a code, and forgets it if none is left.
func (c Counts) Withdraw(key link.Key, visits int64) {
	count := c[key]
	count.Visits -= visits
	if count.Visits > 0 {
		c[key] = count
	} else {
		delete(c, key)
	}
}

// Change is what an edge has learned since it last saved.
type Change struct {
	Added Counts
	// Withdrawn is the visits that were saved before their address turned out to be a scanner's.
	Withdrawn map[link.Key]int64
}

// Apply makes a change, and trims the result.
func (c Counts) Apply(change Change) {
	for key, visits := range change.Withdrawn {
		c.Withdraw(key, visits)
	}
	for key, count := range change.Added {
		c.Add(key, count)
	}
	c.Trim()
}

// Ranked lists the codes, the most asked for first.
func (c Counts) Ranked() []link.Key {
	type ranked struct {
		key   link.Key
		score int64
	}
	all := make([]ranked, 0, len(c))
	for key, count := range c {
		score := 2 * count.Visits
		if count.Repeated {
			score++
		}
		all = append(all, ranked{key, score})
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(strings.Compare(a.key.Code, b.key.Code), strings.Compare(a.key.Domain, b.key.Domain))
	})
	keys := make([]link.Key, len(all))
	for i := range all {
		keys[i] = all[i].key
	}
	return keys
}

// Trim drops the least asked for codes until the rest fit in a stored day. Each domain can claim an equal share
// of the room, so that a flood on one leaves the others' codes alone.
func (c Counts) Trim() {
	wanted := map[string]int{}
	for key := range c {
		wanted[key.Domain] += sizeOf(key)
	}
	share, fits := fairShare(slices.Sorted(maps.Values(wanted)), dayBytes)
	if fits {
		return
	}
	// A share can be less than one code. The room that rounding leaves goes to the best of the codes that missed out.
	room := dayBytes
	used := map[string]int{}
	var beyondShare []link.Key
	for _, key := range c.Ranked() {
		used[key.Domain] += sizeOf(key)
		if used[key.Domain] <= share {
			room -= sizeOf(key)
		} else {
			beyondShare = append(beyondShare, key)
		}
	}
	for _, key := range beyondShare {
		room -= sizeOf(key)
		if room < 0 {
			delete(c, key)
		}
	}
}

func sizeOf(key link.Key) int { return len(key.Domain) + len(key.Code) + entryBytes }

// fairShare is the most that each may take of room, when the modest leave their rest to the others. wanted is ascending.
func fairShare(wanted []int, room int) (share int, allFit bool) {
	for i, size := range wanted {
		share = room / (len(wanted) - i)
		if size > share {
			return share, false
		}
		room -= size
	}
	return share, true
}
