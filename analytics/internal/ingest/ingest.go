// Package ingest counts each batch of an origin's click log exactly once. It
// keeps nothing that it cannot read back from the store, and does so after any error.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Ingester serves one origin.
type Ingester struct {
	// Pace is the least time between small groups. Set it before Run.
	Pace time.Duration
	// Conversions must be set before Run too.
	Conversions Conversions

	running atomic.Bool
	lag     atomic.Uint64
	origin  *mesh.Origin
	store   store.Clicks
	logger  *slog.Logger
	metrics *Metrics
	fresh   freshness
}

// New makes an ingester, which does nothing until Run and Watch.
func New(origin *mesh.Origin, clicks store.Clicks, logger *slog.Logger, metrics *Metrics) *Ingester {
	metrics.expect(origin.Name)
	return &Ingester{origin: origin, store: clicks, logger: logger.With("origin", origin.Name), metrics: metrics}
}

// AsOf is the time before which the origin's clicks are counted, or zero if unknown.
func (in *Ingester) AsOf() time.Time { return in.fresh.current() }

// Sequence is the last message of the log that the store is known to have counted.
func (in *Ingester) Sequence() uint64 { return in.fresh.counted() }

// Lag is how many batches were yet to be counted when Watch last looked.
func (in *Ingester) Lag() uint64 { return in.lag.Load() }

// Run counts until ctx ends. It fails only on a batch too new for this build,
// having counted those before it.
func (in *Ingester) Run(ctx context.Context) error {
	in.running.Store(true)
	defer in.running.Store(false)
	p := &pass{Ingester: in}
	return eventlog.Follower[*clickBatch]{
		Cursor: eventlog.NewCursor(in.origin, eventlog.Clicks),
		Logger: in.logger,
		Pace:   eventlog.Pace{Least: in.Pace},
		Stored: p.load,
		Decode: decode,
		Apply:  func(ctx context.Context, entries []entry) error { return resumeIfMoved(p.take(ctx, entries)) },
		Rewind: func(ctx context.Context) error { return resumeIfMoved(in.rewind(ctx)) },
	}.Run(ctx)
}

type entry = eventlog.Entry[*clickBatch]

// decode fails only on a batch that is too new. A damaged one becomes the zero batch, and is counted as dropped.
func decode(message eventlog.Message) (*clickBatch, error) {
	batch := decodeBatch(message.Data)
	return batch, link.CheckReader(batch.GetMinReader())
}

// resumeIfMoved treats it as no failure that another process has written first.
func resumeIfMoved(err error) error {
	if errors.Is(err, store.ErrMoved) {
		return eventlog.ErrResume
	}
	return err
}

// rewind goes back to the log's start. The ledger keeps the batches that are read again from counting twice.
func (in *Ingester) rewind(ctx context.Context) error {
	progress, err := in.store.ClickProgress(ctx, in.origin.ID)
	if err != nil {
		return err
	}
	progress.Place = eventlog.Place{}
	progress.Reserved = 0
	progress.Step++
	return in.store.Append(ctx, in.origin.ID, progress, nil)
}

// pass is the state between reading the progress and the first error.
type pass struct {
	*Ingester
	progress store.Progress
	ledger   *Ledger
	group    *group // what has been read of the reserved range
	resumed  bool   // an earlier pass reserved that range
}

// load drops what is in memory, and starts from what the store has.
func (p *pass) load(ctx context.Context) (eventlog.Place, error) {
	progress, err := p.store.ClickProgress(ctx, p.origin.ID)
	if err != nil {
		return eventlog.Place{}, err
	}
	counted, err := DecodeLedger(progress.Ledger)
	if err != nil {
		return eventlog.Place{}, eventlog.Unreadable{Cause: err}
	}
	*p = pass{Ingester: p.Ingester, progress: progress, ledger: counted, resumed: progress.Reserved != 0}
	if err := p.recoverConversions(ctx); err != nil {
		return eventlog.Place{}, err
	}
	p.fresh.reached(progress.Sequence, progress.AsOf)
	return progress.Place, nil
}

// take counts batches in groups. A range reserved before a crash can end
// anywhere among them, or in a later call.
func (p *pass) take(ctx context.Context, entries []entry) error {
	var ahead sync.WaitGroup
	defer ahead.Wait()
	ahead.Go(func() {
		// This goes on during the reservation. It starts at the far end, so that the loop below shares the work.
		for _, message := range slices.Backward(entries) {
			message.Event.details.decode()
		}
	})
	for _, message := range entries {
		if p.progress.Reserved != 0 && message.Sequence > p.progress.Reserved {
			// The range's end has expired from the log.
			if err := p.commit(ctx, eventlog.Place{Sequence: p.progress.Reserved}); err != nil {
				return err
			}
		}
		if p.progress.Reserved == 0 {
			through := entries[len(entries)-1].Sequence
			if err := p.store.Reserve(ctx, p.origin.ID, p.progress.Step, through); err != nil {
				return fmt.Errorf("reserve a range of batches: %w", err)
			}
			p.progress.Reserved = through
		}
		p.current().add(message.Event, p.ledger)
		if message.Sequence == p.progress.Reserved {
			if err := p.commit(ctx, message.Place()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) current() *group {
	if p.group == nil {
		p.group = newGroup()
	}
	return p.group
}

func (p *pass) commit(ctx context.Context, end eventlog.Place) error {
	encoded, err := p.ledger.Encode()
	if err != nil {
		return err
	}
	g := p.current()
	// An erasure can have removed a batch since an earlier try sent this group, and appended a clean copy.
	if p.resumed && g.messages < end.Sequence-p.progress.Sequence {
		if err := p.store.Abandon(ctx, p.origin.ID, p.progress.Step+1); err != nil {
			return fmt.Errorf("remove a half-stored group of clicks: %w", err)
		}
	}
	if err := p.Conversions.put(ctx, g.conversions); err != nil {
		return err
	}
	next := store.Progress{Place: end, Step: p.progress.Step + 1, Ledger: encoded, AsOf: p.AsOf()}
	if err := p.store.Append(ctx, p.origin.ID, next, g.rows()); err != nil {
		return fmt.Errorf("store clicks: %w", err)
	}
	if p.progress.Sequence != 0 { // Batches that expired before a new store's first one are not its loss.
		g.dropped[expired] += end.Sequence - p.progress.Sequence - g.messages
	}
	p.report(g)
	p.progress = next
	p.group = nil
	p.resumed = false
	p.fresh.reached(end.Sequence, time.Time{})
	return nil
}
