package analytics

import (
	"context"
	"errors"
	"maps"
	"os"
	"time"

	"waypost/analytics/internal/ingest"
	"waypost/internal/base/retry"
	"waypost/internal/logs/statsstores"
)

const (
	registerEvery   = time.Second
	registerTimeout = 5 * time.Second
	// registerRest multiplies the time that a registration took to give the pause after it, so a busy store is asked less often.
	registerRest = 4
)

var errStoreReplaced = errors.New("the stats store was replaced by another at the same address: restart this process")

// stayRegistered keeps the store in the region's list, until ctx ends or the store is replaced.
func (a *Analytics) stayRegistered(ctx context.Context) error {
	for retry.Tick(ctx, registerEvery) {
		var err error
		var took time.Duration
		retry.Forever(ctx, a.config.Logger, "register the stats store", func() error {
			began := time.Now()
			err = a.register(ctx)
			took = time.Since(began)
			if errors.Is(err, errStoreReplaced) {
				return nil
			}
			return err
		})
		if errors.Is(err, errStoreReplaced) {
			return err
		}
		retry.Pause(ctx, min(registerRest*took, registerTimeout))
	}
	return nil
}

// register reads the store first, so that one which is lost stays retired although its process runs.
func (a *Analytics) register(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	id, err := a.store.ID(ctx)
	if err != nil {
		return err
	}
	if id != a.storeID {
		return errStoreReplaced
	}
	erased, err := a.store.LinkPlace(ctx, erasedOrigin)
	if err != nil {
		return err
	}
	totals, err := a.readTotals(ctx)
	if err != nil {
		return err
	}
	a.totals.Store(&totals)
	host, _ := os.Hostname()
	own := statsstores.Store{ID: id, Host: host, Address: a.store.Address(), Seen: time.Now().UTC(), Erased: erased, Counted: map[uint32]uint64{}}
	for origin, total := range totals {
		own.Counted[origin] = total.Sequence
	}
	processes := a.board.Look()
	err = a.registry.Keep(ctx, own, func(other statsstores.Store) bool {
		_, users := processes.OfStore(other.ID)
		samePlace := other.Host == own.Host && other.Address == own.Address
		return (samePlace || a.config.Alone) && users == 0 && processes[a.process].Steady()
	})
	if err != nil {
		return err
	}
	return a.countStores(ctx, processes)
}

// countStores puts the region's stores in the metrics, since one that is away cannot report itself.
func (a *Analytics) countStores(ctx context.Context, processes statsstores.Processes) error {
	stores, err := a.registry.List(ctx)
	if err != nil {
		return err
	}
	var counts [statsstores.Current + 1]float64
	for _, store := range stores {
		standing, _ := processes.OfStore(store.ID)
		counts[standing]++
	}
	for standing, count := range counts {
		a.metrics.stores.WithLabelValues(statsstores.Standing(standing).String()).Set(count)
	}
	return nil
}

// readTotals gives what the store has counted of each origin. It reads a ledger only if that has changed.
func (a *Analytics) readTotals(ctx context.Context) (map[uint32]statsstores.Total, error) {
	totals := map[uint32]statsstores.Total{}
	if before := a.totals.Load(); before != nil {
		maps.Copy(totals, *before)
	}
	for origin, ingester := range a.ingesters {
		if known, ok := totals[origin.ID]; ok && known.Sequence == ingester.Sequence() {
			continue
		}
		progress, err := a.store.ClickProgress(ctx, origin.ID)
		if err != nil {
			return nil, err
		}
		ledger, err := ingest.DecodeLedger(progress.Ledger)
		if err != nil {
			return nil, err
		}
		totals[origin.ID] = statsstores.Total{Sequence: progress.Sequence, Batches: ledger.Batches()}
	}
	return totals, nil
}

// Retire takes the store of a role that has stopped off the region's list, so that erasures do not wait for it.
func (a *Analytics) Retire(ctx context.Context) error {
	err := a.registry.Retire(ctx, a.storeID)
	if errors.Is(err, statsstores.ErrUnknown) {
		return nil
	}
	return err
}
