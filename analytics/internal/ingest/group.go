package ingest

import (
	"slices"
	"sync"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// Far beyond what an edge can send, and far from overflowing a sum.
const (
	maxCount  = 1 << 36
	maxMinute = 1 << 27
)

// group sums a range of batches by link and minute. It reads no clock and keeps
// the log's order, so the same range gives the same rows again.
type group struct {
	byKey map[rowKey]*row
	order []*row

	conversions []*pb.Conversion

	messages, batches, clicks, bots uint64
	dropped                         map[reason]uint64
}

type rowKey struct {
	link   link.Key
	minute int64
}

type row struct {
	store.Row
	visitors clicks.Visitors
	runs     [][]clicks.Detail
}

func newGroup() *group { return &group{byKey: map[rowKey]*row{}, dropped: map[reason]uint64{}} }

func (g *group) add(batch *clickBatch, counted *Ledger) {
	g.messages++
	if batch.GetCounter() == 0 {
		g.dropped[badBatch]++
		return
	}
	g.conversions = append(g.conversions, batch.GetConversions()...)
	if !g.admit(counted, batch.GetBootId(), batch.GetCounter(), batch.GetFlushedAt().AsTime()) {
		return
	}
	g.batches++
	for _, tally := range batch.GetTallies() {
		g.addTally(tally)
	}
	g.addDetails(&batch.details)
	for _, span := range batch.GetPast() {
		g.addPast(span, counted)
	}
}

// admit reports whether a batch is to be counted, and notes the reason if it is not.
func (g *group) admit(counted *Ledger, bootID, counter uint64, flushedAt time.Time) bool {
	verdict := counted.Admit(bootID, counter, flushedAt)
	switch verdict {
	case Duplicate:
		g.dropped[duplicate]++
	case TooOld:
		g.dropped[tooOld]++
	}
	return verdict == Fresh
}

func (g *group) addTally(tally *pb.Tally) {
	key := rowKey{link.KeyOf(tally.GetKey()), tally.GetMinute()}
	if !key.placeable() || tally.GetClicks() > maxCount || tally.GetBotClicks() > maxCount {
		g.dropped[badTally]++
		return
	}
	r := g.row(key, tally.GetOwner())
	g.addPeople(r, tally.GetClicks(), tally.GetVisitors())
	r.Bots += tally.GetBotClicks()
	g.clicks += tally.GetClicks()
	g.bots += tally.GetBotClicks()
	for _, variant := range tally.GetVariants() {
		g.addVariant(key, variant)
	}
}

// addVariant gives the row no owner, since its clicks count for the owner under their link.
func (g *group) addVariant(of rowKey, variant *pb.VariantTally) {
	if variant.GetClicks() > maxCount {
		g.dropped[badTally]++
		return
	}
	key := rowKey{store.VariantKey(of.link, variant.GetName()), of.minute}
	g.addPeople(g.row(key, ""), variant.GetClicks(), variant.GetVisitors())
}

func (g *group) addPeople(r *row, count uint64, visitors []byte) {
	r.Clicks += count
	if r.visitors.Add(visitors) != nil {
		g.dropped[badSketch]++
	}
}

func (g *group) addDetails(details *batchDetails) {
	details.decode()
	if details.bad > 0 {
		g.dropped[badDetail] += details.bad
	}
	for _, run := range details.runs {
		r := g.row(run.rowKey, run.owner)
		r.runs = append(r.runs, run.details)
	}
}

// plausible is written so that NaN fails.
func plausible(w clicks.Weight) bool {
	return w.Kept > 0 && w.Sum >= float64(w.Kept) && w.Sum <= maxCount && w.Variance >= 0 && w.Variance <= w.Sum*w.Sum
}

func (k rowKey) placeable() bool { return k.link.Code != "" && k.minute > 0 && k.minute < maxMinute }

func (g *group) row(key rowKey, owner string) *row {
	r := g.byKey[key]
	if r == nil {
		r = &row{Row: store.Row{Key: key.link, Owner: owner, Tally: clicks.Tally{Start: clicks.Minute(key.minute)}}}
		g.byKey[key] = r
		g.order = append(g.order, r)
	}
	return r
}

// rows works on two processors, since the store has nothing to do until it is done.
func (g *group) rows() []store.Row {
	rows := make([]store.Row, len(g.order))
	finish := func(from, to int) {
		for i := from; i < to; i++ {
			r := g.order[i]
			r.Visitors = r.visitors.Bytes()
			r.Details = clicks.Fold(slices.Concat(r.runs...))
			rows[i] = r.Row
		}
	}
	var other sync.WaitGroup
	other.Go(func() { finish(0, len(rows)/2) })
	finish(len(rows)/2, len(rows))
	other.Wait()
	return rows
}
