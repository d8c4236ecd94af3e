package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	maxBoots = 4096
	maxRuns  = 256 // for each boot
)

// Verdict says what to do with a batch.
type Verdict int

// The verdicts.
const (
	Fresh     Verdict = iota
	Duplicate         // counted before
	TooOld            // from before what the ledger remembers
)

// Ledger remembers the counted batches of each edge boot, in bounded space. Where it has had to forget,
// it refuses a batch rather than risk counting it twice. It reads no clock, so a replay gives the same verdicts.
type Ledger struct {
	Boots map[uint64]*boot `json:"boots"`
	// Forgotten is the latest flush, in Unix milliseconds, of any boot dropped.
	Forgotten int64 `json:"forgotten,omitempty"`
	// ForgottenBatches is how many batches the dropped boots had.
	ForgottenBatches uint64 `json:"forgotten_batches,omitempty"`
	// ConversionsIn is the ID of the store that has these batches' conversions. A build that knows
	// no conversions drops it when it counts, and so shows that it has.
	ConversionsIn string `json:"conversions_in,omitempty"`
}

type boot struct {
	LastFlush int64 `json:"at"`
	// Runs are the first and last counters of each unbroken run, ascending.
	Runs [][2]uint64 `json:"runs"`
}

// DecodeLedger reads what Encode wrote. No data is an empty ledger.
func DecodeLedger(data []byte) (*Ledger, error) {
	l := &Ledger{Boots: map[uint64]*boot{}}
	if len(data) == 0 {
		return l, nil
	}
	if err := json.Unmarshal(data, l); err != nil {
		return nil, fmt.Errorf("decode the ledger of counted batches: %w", err)
	}
	if l.Boots == nil || slices.Contains(slices.Collect(maps.Values(l.Boots)), nil) {
		return nil, errors.New("the ledger of counted batches is damaged")
	}
	return l, nil
}

// Encode is the ledger's stored form.
func (l *Ledger) Encode() ([]byte, error) { return json.Marshal(l) }

// Batches is the number of counted batches. It never falls, since stores are compared by it.
func (l *Ledger) Batches() uint64 {
	count := l.ForgottenBatches
	for _, b := range l.Boots {
		count += b.batches()
	}
	return count
}

func (b *boot) batches() (count uint64) {
	for _, run := range b.Runs {
		count += run[1] - run[0] + 1
	}
	return count
}

// Judge gives the verdict on a batch, and records nothing.
func (l *Ledger) Judge(bootID, counter uint64, flushedAt time.Time) Verdict {
	b := cmp.Or(l.Boots[bootID], &boot{})
	next := b.runFrom(counter)
	switch {
	case next < len(b.Runs) && b.Runs[next][0] <= counter:
		return Duplicate
	case l.Forgotten != 0 && flushedAt.UnixMilli() <= l.Forgotten:
		return TooOld
	}
	return Fresh
}

// runFrom is the index of the first run that does not end before the counter.
func (b *boot) runFrom(counter uint64) int {
	index, _ := slices.BinarySearchFunc(b.Runs, counter, func(run [2]uint64, counter uint64) int {
		return cmp.Compare(run[1], counter)
	})
	return index
}

// Admit judges a batch and, if it is Fresh, records it as counted.
func (l *Ledger) Admit(bootID, counter uint64, flushedAt time.Time) Verdict {
	if verdict := l.Judge(bootID, counter, flushedAt); verdict != Fresh {
		return verdict
	}
	b := cmp.Or(l.Boots[bootID], &boot{})
	b.LastFlush = max(b.LastFlush, flushedAt.UnixMilli())
	b.insert(b.runFrom(counter), counter)
	l.Boots[bootID] = b
	if len(l.Boots) > maxBoots {
		l.forgetOldest()
	}
	return Fresh
}

func (b *boot) insert(at int, counter uint64) {
	b.Runs = slices.Insert(b.Runs, at, [2]uint64{counter, counter})
	if at+1 < len(b.Runs) && b.Runs[at+1][0] == counter+1 {
		b.joinWithNext(at)
	}
	if at > 0 && b.Runs[at-1][1] == counter-1 {
		b.joinWithNext(at - 1)
	}
	if len(b.Runs) > maxRuns {
		b.joinWithNext(0) // gives up on the oldest gap
	}
}

func (b *boot) joinWithNext(at int) {
	b.Runs[at][1] = b.Runs[at+1][1]
	b.Runs = slices.Delete(b.Runs, at+1, at+2)
}

func (l *Ledger) forgetOldest() {
	var oldestID uint64
	var oldest *boot
	for id, b := range l.Boots {
		if oldest == nil || cmp.Or(cmp.Compare(b.LastFlush, oldest.LastFlush), cmp.Compare(id, oldestID)) < 0 {
			oldestID, oldest = id, b
		}
	}
	l.Forgotten = max(l.Forgotten, oldest.LastFlush)
	l.ForgottenBatches += oldest.batches()
	delete(l.Boots, oldestID)
}
