package clicks

import (
	"slices"
	"sync"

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
	hasDetail    bool
	// The visitors are in listed until there are too many, and then in sketch.
	listed []uint64
	sketch *hyperloglog.Sketch
	first  [2]uint64 // Backs listed at first.
}

type tallies map[tallyKey]*tally

var spareTallies = sync.Pool{New: func() any { return new(tally) }}

// recycle empties the map. Nothing may still refer to its tallies.
func (all tallies) recycle() {
	for _, t := range all {
		*t = tally{}
		spareTallies.Put(t)
	}
	clear(all)
}

func (all tallies) of(key tallyKey, owner string) *tally {
	t := all[key]
	if t == nil {
		t = spareTallies.Get().(*tally)
		t.key = key
		t.owner = owner
		t.listed = t.first[:0]
		all[key] = t
	}
	return t
}

func (all tallies) merge(others tallies) {
	for key, other := range others {
		t := all.of(key, other.owner)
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

// appendVisitors encodes the sketch. sparse is scratch space, and stays sparse for up to maxListed visitors.
func (t *tally) appendVisitors(out []byte, sparse *hyperloglog.Sketch) []byte {
	if t.people == 0 {
		return out
	}
	sketch := t.sketch
	if sketch == nil {
		sketch = sparse
		sketch.Reset()
		for _, visitor := range t.listed {
			sketch.InsertHash(visitor)
		}
	}
	// Cannot fail for a sketch that a constructor made.
	out, _ = sketch.AppendBinary(out)
	return out
}
