// Package ingest counts each batch of an origin's click log exactly once. It
// keeps nothing that it cannot read back from the store, and does so after any error.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"waypost/analytics/internal/ledger"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/tail"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Ingester serves one origin.
type Ingester struct {
	// Pace is the least time between small groups. Set it before Run.
	Pace time.Duration

	running atomic.Bool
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

// Run counts until ctx ends. It fails only on a batch too new for this build,
// having counted those before it.
func (in *Ingester) Run(ctx context.Context) error {
	in.running.Store(true)
	defer in.running.Store(false)
	return tail.Supervise(ctx, in.logger, "count clicks", in.resume)
}

func (in *Ingester) resume(ctx context.Context) error {
	progress, err := in.store.ClickProgress(ctx, in.origin.ID)
	if err != nil {
		return fmt.Errorf("read the progress: %w", err)
	}
	counted, err := ledger.Decode(progress.Ledger)
	if err != nil {
		return tail.Unreadable{Cause: err}
	}
	in.fresh.reached(progress.Sequence, progress.AsOf)
	p := &pass{Ingester: in, progress: progress, ledger: counted}
	err = tail.Follow(ctx, in.logger, in.origin, eventlog.Clicks, progress.Place, tail.Paced(ctx, in.origin, eventlog.Clicks, tail.Pace{Least: in.Pace},
		func(messages []eventlog.Message) error { return p.take(ctx, messages) }))
	if errors.Is(err, tail.ErrReplaced) {
		err = in.rewind(ctx)
	}
	if errors.Is(err, store.ErrMoved) {
		return nil // Another process got there first.
	}
	return err
}

// rewind goes back to the log's start. The ledger tells what is new there.
func (in *Ingester) rewind(ctx context.Context) error {
	in.logger.Warn("the click log was replaced: reading it again from its start")
	progress, err := in.store.ClickProgress(ctx, in.origin.ID)
	if err != nil {
		return err
	}
	progress.Place, progress.Reserved = eventlog.Place{}, 0
	progress.Step++
	return in.store.Append(ctx, in.origin.ID, progress, nil)
}

// pass is the state between reading the progress and the first error.
type pass struct {
	*Ingester
	progress store.Progress
	ledger   *ledger.Ledger
	group    *group // what has been read of the reserved range
}

// take handles messages in groups. A range reserved before a crash can end
// anywhere among them, or in a later call.
func (p *pass) take(ctx context.Context, messages []eventlog.Message) error {
	batches, tooNew := decode(messages)
	for i, batch := range batches {
		message := messages[i]
		if p.progress.Reserved != 0 && message.Sequence > p.progress.Reserved {
			// The range's end has expired from the log.
			if err := p.commit(ctx, eventlog.Place{Sequence: p.progress.Reserved}); err != nil {
				return err
			}
		}
		if p.progress.Reserved == 0 {
			through := messages[len(batches)-1].Sequence
			if err := p.store.Reserve(ctx, p.origin.ID, p.progress.Step, through); err != nil {
				return fmt.Errorf("reserve a range of batches: %w", err)
			}
			p.progress.Reserved = through
		}
		p.current().add(batch, p.ledger)
		if message.Sequence == p.progress.Reserved {
			if err := p.commit(ctx, tail.PlaceOf(message)); err != nil {
				return err
			}
		}
	}
	return tooNew
}

// decode stops before a batch that is too new. One that is no batch at all is zero.
func decode(messages []eventlog.Message) ([]clickBatch, error) {
	batches := make([]clickBatch, 0, len(messages))
	for _, message := range messages {
		batch := decodeBatch(message.Data)
		if err := link.CheckReader(batch.GetMinReader()); err != nil {
			return batches, tail.Unreadable{Cause: fmt.Errorf("click batch %d %w", message.Sequence, err)}
		}
		batches = append(batches, batch)
	}
	return batches, nil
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
	next := store.Progress{Place: end, Step: p.progress.Step + 1, Ledger: encoded, AsOf: p.AsOf()}
	if err := p.store.Append(ctx, p.origin.ID, next, g.rows()); err != nil {
		return fmt.Errorf("store clicks: %w", err)
	}
	if p.progress.Sequence != 0 { // A new store has lost nothing by starting late.
		g.dropped[expired] += end.Sequence - p.progress.Sequence - g.messages
	}
	p.report(g)
	p.progress, p.group = next, nil
	p.fresh.reached(end.Sequence, time.Time{})
	return nil
}
