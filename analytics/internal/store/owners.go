package store

import (
	"cmp"
	"maps"
	"slices"

	"waypost/analytics/internal/clicks"
	"waypost/internal/domain/link"
)

// An owner has buckets of its own in each domain: the sums of its links' buckets there. They are
// parts like a link's, with the owner's name in place of the code. No backup or seed carries them,
// since a store can compute them again.

const (
	// candidateLinks is how many leaders have their exact clicks read. It is above TopLinks
	// because the leaders' order can be a little off.
	candidateLinks = 120
	// heldCandidates bounds the leaders that one query holds.
	heldCandidates = 100_000
)

// OfOwner gives a link's part as its contribution to the owner's bucket.
func (p *Part) OfOwner(owner string) Part {
	part := *p
	part.Key.Code = owner
	if p.Clicks > 0 {
		part.Leaders = appendLeader(nil, p.Key.Code, p.Clicks)
	}
	return part
}

// NamesAllLinks reports whether an owner's part has every link's exact clicks. A list that was ever trimmed is full.
func (p *Part) NamesAllLinks() bool {
	named := 0
	err := eachLeader(p.Leaders, func(string, uint64) { named++ })
	return err == nil && named < keptLeaders
}

// ByOwner reports whether owners' buckets can answer the query. A tag's links change, so those are read one by one.
func (q *Query) ByOwner() bool { return q.Among != nil && q.Among.Term == "" }

// Range covers the time of q.Tallies with the fewest buckets, for what needs no series.
func (q *Query) Range() []clicks.Span {
	if len(q.Tallies) == 0 {
		return nil
	}
	return clicks.Cover(q.Tallies[0].From, q.Tallies[len(q.Tallies)-1].To)
}

// Candidates sums the leaders of owners' buckets, to find the links that can be the most clicked.
type Candidates map[link.Key]uint64

// Full reports whether the next Add will drop links.
func (c Candidates) Full() bool { return len(c) > heldCandidates }

// Add counts the leaders of an owner's part.
func (c Candidates) Add(part *Part) error {
	if c.Full() {
		for _, key := range largest(c, len(c))[heldCandidates/2:] {
			delete(c, key)
		}
	}
	return eachLeader(part.Leaders, func(code string, clicks uint64) {
		c[link.Key{Domain: part.Key.Domain, Code: code}] += clicks
	})
}

// Best lists the links whose exact clicks a store should read and give to Summary.Credit.
func (c Candidates) Best() []link.Key { return largest(c, candidateLinks) }

// largest gives up to count links, in the order of their amounts and then of their keys.
func largest[N uint64 | float64](amounts map[link.Key]N, count int) []link.Key {
	// Most links tie on a few clicks, and comparing their keys is slow. So those that cannot be among the first are left out.
	var least N
	if len(amounts) > count {
		least = slices.Sorted(maps.Values(amounts))[len(amounts)-count]
	}
	type entry struct {
		key    link.Key
		amount N
	}
	var entries []entry
	for key, amount := range amounts {
		if amount >= least {
			entries = append(entries, entry{key, amount})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.amount != b.amount {
			return cmp.Compare(b.amount, a.amount)
		}
		return cmp.Or(cmp.Compare(a.key.Domain, b.key.Domain), cmp.Compare(a.key.Code, b.key.Code))
	})
	keys := make([]link.Key, min(len(entries), count))
	for i := range keys {
		keys[i] = entries[i].key
	}
	return keys
}
