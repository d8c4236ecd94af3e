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

// filler is a projector or an analytics role, bound to one store. It has metrics of its own,
// because two run side by side during a switch.
type filler struct {
	component
	metrics *prometheus.Registry
	stage   *stage
}

func (f *filler) start() {
	if f != nil {
		f.stage = startStage(f.Run)
	}
}

func (f *filler) stop() error {
	if f == nil {
		return nil
	}
	f.stage.stop()
	return f.stage.errors()
}

func (f *filler) failed() <-chan error {
	if f == nil {
		return nil
	}
	return f.stage.failed
}

// fillers runs the roles that fill the stores, and moves the process to other stores on request.
type fillers struct {
	*node
	current              Stores
	eraser               *erasure.Eraser
	links                linkstore.Store // Nil if no role here reads or fills it.
	projector, analytics atomic.Pointer[filler]
}

func (s *System) newProjector(store linkstore.Store, eraser *erasure.Eraser) *filler {
	metrics := prometheus.NewRegistry()
	return &filler{metrics: metrics, component: projector.New(projector.Config{
		Mesh: s.Mesh, Store: store, Erasures: eraser, Logger: s.Logger.With("role", roleProjector), Metrics: metrics,
	})}
}

func (f *fillers) newAnalytics(ctx context.Context, stores Stores) (*filler, error) {
	metrics := prometheus.NewRegistry()
	role, err := analytics.New(ctx, analytics.Config{
		Mesh: f.Mesh, Store: f.statsStore(stores), Erasures: f.eraser, DetailRetention: f.config.DetailRetention,
		Logger: f.Logger.With("role", roleAnalytics), Metrics: metrics,
	})
	return &filler{component: role, metrics: metrics}, err
}

func (f *fillers) Run(ctx context.Context) (err error) {
	f.projector.Load().start()
	f.analytics.Load().start()
	defer func() { err = errors.Join(err, f.projector.Load().stop(), f.analytics.Load().stop()) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-f.projector.Load().failed():
			return err
		case err := <-f.analytics.Load().failed():
			return err
		case wanted := <-f.config.Switches:
			if err := f.switchTo(ctx, wanted); err != nil && ctx.Err() == nil {
				f.Logger.Error("could not switch, so the present store stays", "error", err)
			}
		}
	}
}

func (f *fillers) Ready() (err error) {
	for _, running := range []*filler{f.projector.Load(), f.analytics.Load()} {
		if running != nil {
			err = errors.Join(err, running.Ready())
		}
	}
	return err
}

// Gather gives the whole process's metrics.
func (f *fillers) Gather() ([]*dto.MetricFamily, error) {
	sources := prometheus.Gatherers{f.metrics}
	for _, running := range []*filler{f.projector.Load(), f.analytics.Load()} {
		if running != nil {
			sources = append(sources, running.metrics)
		}
	}
	return sources.Gather()
}

// switchPatience bounds the wait for a new store to catch up; `waypost rebuild` is for longer ones.
const switchPatience = 5 * time.Minute

func (f *fillers) switchTo(ctx context.Context, wanted Stores) (err error) {
	checked := f.config
	checked.Stores = wanted
	if err := errors.Join(wanted.check(), checked.checkRoles()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, switchPatience)
	defer cancel()
	if wanted == f.current {
		f.Logger.Info("the configuration names the same stores; other settings need a restart")
	}
	if f.links != nil && (wanted.Cassandra != f.current.Cassandra || f.linksFile(wanted) != f.linksFile(f.current)) {
		err = f.switchLinks(ctx, wanted)
	}
	if f.analytics.Load() != nil && f.statsStore(wanted) != f.statsStore(f.current) {
		err = errors.Join(err, f.switchStats(ctx, wanted))
	}
	return err
}

func (f *fillers) switchLinks(ctx context.Context, wanted Stores) error {
	store, err := f.openLinks(ctx, wanted)
	if err != nil {
		return err
	}
	// Even without the role: nobody else may be filling the new store yet.
	catchingUp := f.newProjector(store, f.eraser)
	catchingUp.start()
	if err = f.awaitFilled(ctx, store, catchingUp, func(string, uint64, uint64) {}); err == nil && f.view != nil {
		err = f.view.Switch(ctx, store)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the new link store: %w", err), catchingUp.stop(), store.Close())
	}
	surplus, old := catchingUp, f.links
	if f.config.has(roleProjector) {
		surplus = f.projector.Swap(catchingUp)
	}
	err = surplus.stop()
	time.AfterFunc(oldStoreGrace, func() { _ = old.Close() })
	f.links, f.current.Cassandra, f.current.LinksFile = store, wanted.Cassandra, wanted.LinksFile
	f.Logger.Info("switched the link store")
	return err
}

func (f *fillers) switchStats(ctx context.Context, wanted Stores) error {
	next, err := f.newAnalytics(ctx, wanted)
	if err != nil {
		return err
	}
	role := next.component.(*analytics.Analytics)
	if err := role.CanReplace(ctx, f.analytics.Load().component.(*analytics.Analytics)); err != nil {
		return errors.Join(fmt.Errorf("the new stats store: %w", err), role.Close())
	}
	next.start()
	for err := next.Ready(); err != nil; err = next.Ready() {
		if len(next.failed()) > 0 || !retry.Pause(ctx, 20*time.Millisecond) {
			return errors.Join(fmt.Errorf("the new stats store: %w", err), next.stop())
		}
	}
	err = f.analytics.Swap(next).stop()
	f.current.ClickHouse, f.current.StatsFile = wanted.ClickHouse, wanted.StatsFile
	f.Logger.Info("switched the stats store")
	return err
}
