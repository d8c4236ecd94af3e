package ingest

import (
	"context"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
)

const (
	// edgeFlush is how long an edge holds a click before it sends it.
	edgeFlush   = 500 * time.Millisecond
	pollEvery   = 250 * time.Millisecond
	pollTimeout = 2 * time.Second
	maxHeads    = 64
)

// Watch keeps AsOf moving until ctx ends. It asks the place where the log is
// written: a mirror that is cut off looks like a region without clicks.
func (in *Ingester) Watch(ctx context.Context) {
	for alive := true; alive; alive = retry.Tick(ctx, pollEvery) {
		in.poll(ctx)
		if asOf := in.AsOf(); !asOf.IsZero() {
			in.metrics.asOf.WithLabelValues(in.origin.Name).Set(float64(asOf.UnixMilli()) / 1000)
		}
	}
}

func (in *Ingester) poll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	asked := time.Now()
	head, err := eventlog.Head(ctx, in.origin, eventlog.Clicks)
	if err != nil {
		return // AsOf stops advancing, which shows the outage.
	}
	lag := in.fresh.saw(head.Sequence, asked.Add(-edgeFlush))
	if lag > 0 && !in.running.Load() { // Another process counts.
		if progress, err := in.store.ClickProgress(ctx, in.origin.ID); err == nil {
			in.fresh.reached(progress.Sequence, progress.AsOf)
			lag = head.Sequence - min(head.Sequence, progress.Sequence)
		}
	}
	emptyAtHome := head.Expired >= head.Sequence // Checked first, since expiredThrough costs a request.
	if lag > 0 && emptyAtHome && in.expiredThrough(ctx, head.Sequence) {
		lag = in.fresh.saw(0, asked.Add(-edgeFlush))
	}
	in.metrics.lag.WithLabelValues(in.origin.Name).Set(float64(lag))
	in.lag.Store(lag)
}

// expiredThrough reports whether the log has emptied with age, so that no
// message will come to carry the ingester to its head.
func (in *Ingester) expiredThrough(ctx context.Context, sequence uint64) bool {
	stream, err := in.origin.Copy.Stream(ctx, string(eventlog.Clicks))
	return err == nil && stream.CachedInfo().State.Msgs == 0 && stream.CachedInfo().State.LastSeq >= sequence
}

// freshness tracks the time before which all clicks are counted. It notes when each head of the log
// was seen, and advances to that time once the store reaches that head.
type freshness struct {
	mu       sync.Mutex
	asOf     time.Time
	sequence uint64
	heads    []head // not yet reached, oldest first
}

// head says that the clicks before a time are in the log up to a sequence.
type head struct {
	sequence uint64
	covers   time.Time
}

func (f *freshness) current() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.asOf
}

func (f *freshness) counted() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sequence
}

// saw notes a head and gives the number of messages still before it.
func (f *freshness) saw(sequence uint64, covers time.Time) uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	// When the list is full, replace its newest head, since the oldest are reached first.
	f.heads = append(f.heads[:min(len(f.heads), maxHeads-1)], head{sequence, covers})
	f.settle()
	return sequence - min(sequence, f.sequence)
}

// reached notes what the store holds.
func (f *freshness) reached(sequence uint64, storedAsOf time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sequence = sequence
	f.advance(storedAsOf)
	f.settle()
}

func (f *freshness) settle() {
	waiting := f.heads[:0]
	for _, h := range f.heads {
		if h.sequence <= f.sequence {
			f.advance(h.covers)
		} else {
			waiting = append(waiting, h)
		}
	}
	f.heads = waiting
}

func (f *freshness) advance(to time.Time) {
	if to.After(f.asOf) {
		f.asOf = to
	}
}
