package node

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"waypost/analytics"
	"waypost/internal/base/retry"
	"waypost/internal/views/erasure"
	"waypost/internal/views/linkstore"
	"waypost/projector"
)

// oldStoreGrace lets the lookups that began on a link store finish before it is closed.
const oldStoreGrace = 5 * time.Second

// viewBuilder is a projector or an analytics role, bound to one store. It has metrics of its own,
// because two run side by side during a switch.
type viewBuilder struct {
	component
	metrics *prometheus.Registry
	stage   *stage
}

func (b *viewBuilder) start() {
	if b != nil {
		b.stage = startStage(b.Run)
	}
}

func (b *viewBuilder) stop() error {
	if b == nil {
		return nil
	}
	b.stage.stop()
	return b.stage.errors()
}

func (b *viewBuilder) failed() <-chan error {
	if b == nil {
		return nil
	}
	return b.stage.failed
}

// viewBuilders runs the roles that fill the stores, and moves the process to other stores on request.
type viewBuilders struct {
	*node
	current              Stores
	eraser               *erasure.Eraser
	links                linkstore.Store // Nil if no role here reads or fills it.
	projector, analytics atomic.Pointer[viewBuilder]
}

func (s *System) newProjector(store linkstore.Store, eraser *erasure.Eraser) *viewBuilder {
	metrics := prometheus.NewRegistry()
	return &viewBuilder{metrics: metrics, component: projector.New(projector.Config{
		Mesh: s.Mesh, Store: store, Erasures: eraser, Logger: s.Logger.With("role", roleProjector), Metrics: metrics,
	})}
}

func (b *viewBuilders) newAnalytics(ctx context.Context, stores Stores) (*viewBuilder, error) {
	metrics := prometheus.NewRegistry()
	role, err := analytics.New(ctx, analytics.Config{
		Mesh: b.Mesh, Store: b.statsStore(stores), Erasures: b.eraser,
		DetailRetention: b.config.DetailRetention, CoarsenAfter: b.config.CoarsenAfter,
		Logger: b.Logger.With("role", roleAnalytics), Metrics: metrics, Budgets: b.budgets,
		Alone: b.storage.NATS.URL == "", // No other server can use an embedded NATS.
	})
	return &viewBuilder{component: role, metrics: metrics}, err
}

func (b *viewBuilders) Run(ctx context.Context) (err error) {
	b.projector.Load().start()
	b.analytics.Load().start()
	defer func() { err = errors.Join(err, b.projector.Load().stop(), b.analytics.Load().stop()) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-b.projector.Load().failed():
			return err
		case err := <-b.analytics.Load().failed():
			return err
		case wanted := <-b.config.Switches:
			if err := b.switchTo(ctx, wanted); err != nil && ctx.Err() == nil {
				b.Logger.Error("could not switch, so the present store stays", "error", err)
			}
		}
	}
}

func (b *viewBuilders) Ready() (err error) {
	for _, running := range []*viewBuilder{b.projector.Load(), b.analytics.Load()} {
		if running != nil {
			err = errors.Join(err, running.Ready())
		}
	}
	return err
}

// Gather gives the whole process's metrics.
func (b *viewBuilders) Gather() ([]*dto.MetricFamily, error) {
	sources := prometheus.Gatherers{b.metrics}
	for _, running := range []*viewBuilder{b.projector.Load(), b.analytics.Load()} {
		if running != nil {
			sources = append(sources, running.metrics)
		}
	}
	return sources.Gather()
}

// switchPatience bounds the wait for a new store to catch up; `waypost rebuild` is for longer ones.
const switchPatience = 5 * time.Minute

func (b *viewBuilders) switchTo(ctx context.Context, wanted Stores) (err error) {
	checked := b.config
	checked.Stores = wanted
	if err := errors.Join(wanted.check(), checked.checkRoles()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, switchPatience)
	defer cancel()
	if wanted == b.current {
		b.Logger.Info("the configuration names the same stores; other settings need a restart")
	}
	if b.links != nil && (wanted.Cassandra != b.current.Cassandra || b.linksFile(wanted) != b.linksFile(b.current)) {
		err = b.switchLinks(ctx, wanted)
	}
	if b.analytics.Load() != nil && b.statsStore(wanted) != b.statsStore(b.current) {
		err = errors.Join(err, b.switchStats(ctx, wanted))
	}
	return err
}

func (b *viewBuilders) switchLinks(ctx context.Context, wanted Stores) error {
	store, err := b.openLinks(ctx, wanted)
	if err != nil {
		return err
	}
	// Run a projector even if this process lacks that role, since no other may be filling the new store yet.
	catchingUp := b.newProjector(store, b.eraser)
	catchingUp.start()
	err = b.awaitFilled(ctx, store, catchingUp, func(string, uint64, uint64) {})
	if err == nil && b.view != nil {
		err = b.view.Switch(ctx, store)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the new link store: %w", err), catchingUp.stop(), store.Close())
	}
	old := b.links
	surplus := catchingUp
	if b.config.has(roleProjector) {
		surplus = b.projector.Swap(catchingUp)
	}
	err = surplus.stop()
	time.AfterFunc(oldStoreGrace, func() { _ = old.Close() })
	b.links = store
	b.current.Cassandra, b.current.LinksFile = wanted.Cassandra, wanted.LinksFile
	b.Logger.Info("switched the link store")
	return err
}

func (b *viewBuilders) switchStats(ctx context.Context, wanted Stores) error {
	next, err := b.newAnalytics(ctx, wanted)
	if err != nil {
		return err
	}
	role := next.component.(*analytics.Analytics)
	old := b.analytics.Load().component.(*analytics.Analytics)
	if err := role.CanReplace(ctx, old); err != nil {
		return errors.Join(fmt.Errorf("the new stats store: %w", err), role.Close())
	}
	next.start()
	for err := next.Ready(); err != nil; err = next.Ready() {
		if len(next.failed()) > 0 || !retry.Pause(ctx, 20*time.Millisecond) {
			return errors.Join(fmt.Errorf("the new stats store: %w", err), next.stop())
		}
	}
	err = b.analytics.Swap(next).stop()
	if err := old.Retire(ctx); err != nil {
		b.Logger.Warn("could not retire the old stats store, so erasures wait for it: see `waypost stores`", "error", err)
	}
	b.current.ClickHouse, b.current.StatsFile = wanted.ClickHouse, wanted.StatsFile
	b.Logger.Info("switched the stats store")
	return err
}
