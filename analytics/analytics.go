// Package analytics is the role that counts clicks and keeps the searchable
// catalogue of links. It follows every region's logs and answers queries over NATS.
package analytics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"waypost/analytics/internal/catalogue"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/ingest"
	"waypost/analytics/internal/stats"
	"waypost/analytics/internal/store"
	"waypost/internal/eventlog"
	"waypost/internal/mesh"
	"waypost/internal/retry"
)

const (
	defaultDetailRetention = 90 * 24 * time.Hour
	maintainEvery          = 10 * time.Second
	// expiryDelay keeps what a query that is already running may still read.
	expiryDelay = time.Minute
)

// Config is what the role needs. The logs must exist.
type Config struct {
	Mesh  *mesh.Mesh
	Store Store
	// DetailRetention is how far back breakdowns and filters reach. Zero means 90 days.
	DetailRetention time.Duration
	Logger          *slog.Logger          // nil for the default
	Metrics         prometheus.Registerer // nil for none
}

// Analytics is the role.
type Analytics struct {
	config    Config
	store     store.Store
	metrics   *metrics
	reporter  stats.Reporter
	catalogue *catalogue.Catalogue
	ingesters map[*mesh.Origin]*ingest.Ingester

	listening atomic.Bool
	halted    atomic.Pointer[error] // why the first follower stopped
}

// New opens the store, which only Run closes.
func New(ctx context.Context, config Config) (*Analytics, error) {
	switch {
	case config.Mesh == nil || config.Store == Store{}:
		return nil, errors.New("analytics needs a mesh and a store")
	case config.DetailRetention < 0:
		return nil, fmt.Errorf("the retention of click detail is %s, and must not be negative", config.DetailRetention)
	}
	config.DetailRetention = cmp.Or(config.DetailRetention, defaultDetailRetention)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	db, err := config.Store.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the analytics store: %w", err)
	}
	a := &Analytics{
		config: config, store: db, metrics: newMetrics(config.Metrics),
		reporter:  stats.Reporter{Store: db, Mesh: config.Mesh, DetailRetention: config.DetailRetention},
		catalogue: catalogue.New(config.Mesh, db, config.Logger, config.Metrics),
		ingesters: map[*mesh.Origin]*ingest.Ingester{},
	}
	ingestMetrics := ingest.NewMetrics(config.Metrics)
	for _, origin := range config.Mesh.Origins {
		a.ingesters[origin] = ingest.New(origin, db, config.Logger, ingestMetrics)
	}
	return a, nil
}

// Run works until ctx ends, and then closes the store. A log that this build
// cannot read does not end it: queries are still answered, and Ready says why.
func (a *Analytics) Run(ctx context.Context) error {
	err := a.run(ctx)
	if closeErr := a.store.Close(); closeErr != nil {
		return fmt.Errorf("close the analytics store: %w", closeErr)
	}
	return err
}

func (a *Analytics) run(ctx context.Context) error {
	defer a.listening.Store(false)
	group, ctx := errgroup.WithContext(ctx)
	start := func(work func()) { group.Go(func() error { work(); return nil }) }
	for origin, ingester := range a.ingesters {
		start(func() { a.reportHalt(origin, eventlog.Clicks, ingester.Run(ctx)) })
		start(func() { a.reportHalt(origin, eventlog.Links, a.catalogue.Follow(ctx, origin)) })
		start(func() { ingester.Watch(ctx) })
	}
	start(func() { a.maintain(ctx) })
	group.Go(func() error {
		servers, err := a.listen()
		if err != nil {
			return err
		}
		a.listening.Store(true)
		for _, server := range servers {
			group.Go(func() error { return server.Run(ctx) })
		}
		return nil
	})
	return group.Wait()
}

// Ready is nil while the role answers queries and can read every log. A region
// that is out of reach does not count against it.
func (a *Analytics) Ready() error {
	switch halted := a.halted.Load(); {
	case halted != nil:
		return *halted
	case !a.listening.Load():
		return errors.New("analytics is not running")
	case !a.config.Mesh.Local.Conn.IsConnected():
		return errors.New("analytics cannot reach NATS")
	}
	return a.catalogue.Ready()
}

func (a *Analytics) reportHalt(origin *mesh.Origin, log eventlog.Log, cause error) {
	if cause == nil {
		return
	}
	err := fmt.Errorf("analytics stopped reading %s's log %s: %w", origin.Name, log, cause)
	a.config.Logger.Error(err.Error())
	a.metrics.halted.Inc()
	a.halted.CompareAndSwap(nil, &err)
}

func (a *Analytics) maintain(ctx context.Context) {
	for retry.Pause(ctx, maintainEvery) {
		horizon := clicks.HorizonAt(time.Now().Add(-expiryDelay), a.config.DetailRetention)
		if err := a.store.Maintain(ctx, horizon); err != nil && ctx.Err() == nil {
			a.config.Logger.Warn("the analytics store's housekeeping failed, and will be tried again", "error", err)
		}
	}
}
