package clicks

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/axiomhq/hyperloglog"

	"waypost/internal/domain/link"
)

// maxListed is the most visitors that a tally lists. Most links have a few in a flush, for which a
// list is far cheaper than a sketch.
const maxListed = 2048

type tallyKey struct {
	link   link.Key
	minute int64
}

// tally counts a link's clicks in one minute.
type tally struct {
	key          tallyKey
	owner        string
	people, bots uint64
	hasVariants  bool // Spares most links a look in tallies.variants.
	// If hasDetail is set, firstRow is the index of the tally's first row in the table.
	hasDetail bool
	firstRow  int32
	// The visitors are in listed until there are too many, and then in sketch.
	listed []uint64
	sketch *hyperloglog.Sketch
	first  [2]uint64 // Backs listed at first.
}

// tallies is a set that is cheap to fill and empty. With many links nearly every click adds to it, and
// most of the cost is in the CPU's cache misses. So its map is small, and tallies are reused in order.
type tallies struct {
	list []*tally
	// byHash uses linear probing: if a hash is taken, the tally goes under the next free number.
	byHash map[uint64]*tally
	// variants holds, by name, the part of a tally that each variant of a split had. It is kept
	// apart so that the tallies of other links stay small.
	variants     map[*tally]map[string]*tally
	variantCount int
}

var codeSeed, domainSeed = maphash.MakeSeed(), maphash.MakeSeed()

func newTallies() *tallies {
	return &tallies{byHash: map[uint64]*tally{}, variants: map[*tally]map[string]*tally{}}
}

// recycle empties the set. Nothing may still refer to its tallies.
func (all *tallies) recycle() {
	for _, t := range all.list {
		*t = tally{}
	}
	all.list = all.list[:0]
	clear(all.byHash)
	clear(all.variants)
	all.variantCount = 0
}

func (all *tallies) of(key tallyKey, owner string) *tally {
	// A link's minutes share a hash, since a flush seldom spans two.
	hash := maphash.String(codeSeed, key.link.Code) ^ maphash.String(domainSeed, key.link.Domain)
	for t := all.byHash[hash]; t != nil; t = all.byHash[hash] {
		if t.key == key {
			return t
		}
		hash++
	}
	t := all.grow()
	t.key = key
	t.owner = owner
	t.listed = t.first[:0]
	all.byHash[hash] = t
	return t
}

// variantOf gives a variant's part of a tally. It counts only people and visitors.
func (all *tallies) variantOf(whole *tally, name string) *tally {
	if !whole.hasVariants {
		whole.hasVariants = true
		all.variants[whole] = map[string]*tally{}
	}
	byName := all.variants[whole]
	part := byName[name]
	if part == nil {
		part = new(tally)
		part.listed = part.first[:0]
		byName[name] = part
		all.variantCount++
	}
	return part
}

// grow adds an empty tally to the list, which is a recycled one if there is any.
func (all *tallies) grow() *tally {
	last := len(all.list)
	all.list = slices.Grow(all.list, 1)[:last+1]
	if all.list[last] == nil {
		all.list[last] = new(tally)
	}
	return all.list[last]
}

func (all *tallies) merge(others *tallies) {
	for _, other := range others.list {
		t := all.of(other.key, other.owner)
		t.add(other)
		for name, part := range others.variants[other] {
			all.variantOf(t, name).add(part)
		}
	}
}

func (t *tally) add(other *tally) {
	t.people += other.people
	t.bots += other.bots
	for _, visitor := range other.listed {
		t.addVisitor(visitor)
	}
	if other.sketch != nil {
		t.useSketch()
		_ = t.sketch.Merge(other.sketch) // Fails only for another precision.
	}
}

func (t *tally) addPerson(visitor uint64) {
	t.people++
	t.addVisitor(visitor)
}

func (t *tally) addVisitor(visitor uint64) {
	if t.sketch != nil {
		t.sketch.InsertHash(visitor)
		return
	}
	if n := len(t.listed); n > 0 && t.listed[n-1] == visitor {
		return
	}
	t.listed = append(t.listed, visitor)
	if len(t.listed) == maxListed {
		slices.Sort(t.listed)
		t.listed = slices.Compact(t.listed)
		if len(t.listed) > maxListed/2 {
			t.useSketch()
		}
	}
}

func (t *tally) useSketch() {
	if t.sketch == nil {
		t.sketch = hyperloglog.NewNoSparse() // Of precision 14.
		for _, visitor := range t.listed {
			t.sketch.InsertHash(visitor)
		}
		t.listed = nil
	}
}

// scratchSketches has a sketch for each power of two of visitors, since a sketch that has grown is slow to empty.
// They stay sparse for up to maxListed visitors.
type scratchSketches [bits.UintSize]*hyperloglog.Sketch

func (s *scratchSketches) emptyFor(visitors int) *hyperloglog.Sketch {
	size := bits.Len(uint(visitors))
	if s[size] == nil {
		s[size] = hyperloglog.New14()
	}
	s[size].Reset()
	return s[size]
}

// appendVisitors encodes the sketch.
func (t *tally) appendVisitors(out []byte, scratch *scratchSketches) []byte {
	if t.people == 0 {
		return out
	}
	sketch := t.sketch
	if sketch == nil {
		sketch = scratch.emptyFor(len(t.listed))
		for _, visitor := range t.listed {
			sketch.InsertHash(visitor)
		}
	}
	// Cannot fail for a sketch that a constructor made.
	out, _ = sketch.AppendBinary(out)
	return out
}
