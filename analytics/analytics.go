// Package analytics is the role that counts clicks and keeps the searchable
// catalogue of links. It follows every region's logs and answers queries over NATS.
package analytics

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"waypost/analytics/internal/catalogue"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/ingest"
	"waypost/analytics/internal/lease"
	"waypost/analytics/internal/stats"
	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/budget"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/statsstores"
	"waypost/internal/views/erasure"
)

const (
	defaultDetailRetention = 90 * 24 * time.Hour
	maintainEvery          = 10 * time.Second
	// expiryDelay postpones expiry, so that a running query does not lose rows.
	expiryDelay = time.Minute
	// firstTry bounds the one attempt that New makes on the store, to fail early on a permanent error.
	firstTry = 5 * time.Second
)

var (
	errNotRunning = errors.New("analytics is not running")
	errCatchingUp = errors.New("analytics is still catching up with the click and link logs")
)

// Config is what the role needs. The logs must exist.
type Config struct {
	Mesh  *mesh.Mesh
	Store Store
	// Erasures, if set, makes the role erase click detail from its store and the click logs.
	Erasures *erasure.Eraser
	// DetailRetention is how far back breakdowns and filters reach. Zero means 90 days.
	DetailRetention time.Duration
	// CoarsenAfter, if set, is the age from which unique visitors are kept only for whole days. It must be 30 days or more.
	CoarsenAfter time.Duration
	Logger       *slog.Logger          // nil for the default
	Metrics      prometheus.Registerer // nil for none
	// Budgets can be nil, for the default limits.
	Budgets *budget.Budgets
	// Alone says that the region can have no other process, so that any store which this one does not use is retired.
	Alone bool
}

// Analytics is the role.
type Analytics struct {
	config    Config
	store     store.Store
	metrics   *metrics
	reporter  stats.Reporter
	catalogue *catalogue.Catalogue
	ingesters map[*mesh.Origin]*ingest.Ingester
	health    health
	turns     turns

	process  string // names this run of the role
	storeID  string // known once Run has reached the store
	registry statsstores.Registry
	board    *statsstores.Board

	totals    atomic.Pointer[map[uint32]statsstores.Total] // by origin
	clearedAt atomic.Pointer[time.Time]                    // when the store last had every confirmed erasure
	// lacksLinks is true from when the catalogue is found damaged until it has been refilled.
	lacksLinks          atomic.Bool
	warnedOfHiddenParts sync.Once

	unready atomic.Pointer[error] // why no queries are taken, or nil
	halted  atomic.Pointer[error] // why the first follower stopped
}

// New opens and migrates the store, which Run closes. A ClickHouse that is
// out of reach is no error: Run keeps trying.
func New(ctx context.Context, config Config) (*Analytics, error) {
	switch {
	case config.Mesh == nil:
		return nil, errors.New("analytics needs a mesh")
	case config.DetailRetention < 0:
		return nil, fmt.Errorf("the retention of click detail is %s, and must not be negative", config.DetailRetention)
	case config.CoarsenAfter != 0 && config.CoarsenAfter < clicks.LeastCoarsenAfter:
		return nil, errors.New("--coarsen-after must be 30d or more, or 0 for never")
	}
	config.DetailRetention = cmp.Or(config.DetailRetention, defaultDetailRetention)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	db, err := config.Store.open(ctx, config.Mesh.Local.ID)
	if err != nil {
		return nil, err
	}
	first, cancel := context.WithTimeout(ctx, firstTry)
	defer cancel()
	_, err = prepare(first, db, config.Mesh)
	if _, refused := errors.AsType[store.Refusal](err); refused || errors.Is(err, store.ErrSeeding) {
		return nil, errors.Join(err, db.Close())
	}
	a := &Analytics{
		config: config, store: db, metrics: newMetrics(config.Metrics),
		reporter:  stats.Reporter{Store: db, Mesh: config.Mesh, DetailRetention: config.DetailRetention},
		catalogue: catalogue.New(config.Mesh, db, config.Logger, config.Metrics),
		ingesters: map[*mesh.Origin]*ingest.Ingester{},
		turns:     newTurns(config),
		process:   rand.Text(),
		registry:  statsstores.Registry{Mesh: config.Mesh},
	}
	a.health.reset()
	a.unready.Store(&errNotRunning)
	ingestMetrics := ingest.NewMetrics(config.Metrics)
	for _, origin := range config.Mesh.Origins {
		a.ingesters[origin] = ingest.New(origin, db, config.Logger, ingestMetrics)
	}
	return a, nil
}

func prepare(ctx context.Context, db store.Store, m *mesh.Mesh) (sharing store.Sharing, err error) {
	_, err = db.Migrate(ctx)
	if err == nil {
		err = db.Complete(ctx)
	}
	if err == nil {
		err = claim(ctx, db, m)
	}
	if err == nil {
		sharing, err = db.Sharing(ctx)
	}
	if err != nil {
		return sharing, fmt.Errorf("open the analytics store: %w", err)
	}
	return sharing, nil
}

// Run works until ctx ends, and then closes the store. A log that this build
// cannot read does not end it: queries are still answered, and Ready says why.
func (a *Analytics) Run(ctx context.Context) error {
	err := a.run(ctx)
	if errors.Is(err, errStoreReplaced) {
		// The process goes on, since an edge in it must keep its visitors.
		a.config.Logger.Error(err.Error())
		a.unready.Store(&errStoreReplaced)
		a.metrics.storeUp.Set(0)
		<-ctx.Done()
		err = ctx.Err()
	}
	a.unready.Store(&errNotRunning)
	if closeErr := a.store.Close(); closeErr != nil {
		return fmt.Errorf("close the analytics store: %w", closeErr)
	}
	return err
}

func (a *Analytics) run(ctx context.Context) error {
	var sharing store.Sharing
	if !retry.Forever(ctx, a.config.Logger, "open the analytics store", func() (err error) {
		sharing, err = prepare(ctx, a.store, a.config.Mesh)
		if err == nil {
			a.storeID, err = a.store.ID(ctx)
		}
		if err == nil {
			err = a.lookForDamage(ctx)
		}
		if err != nil {
			a.unready.Store(&err)
		}
		return err
	}) {
		return ctx.Err()
	}
	a.unready.Store(&errCatchingUp)
	board, err := statsstores.Watch(a.config.Mesh.Local.Conn)
	if err != nil {
		return err
	}
	defer board.Close()
	a.board = board
	_ = a.register(ctx) // Before any click is stored. stayRegistered tries again, and reports a failure.
	leases := lease.Leases{Mesh: a.config.Mesh, Identity: sharing.Identity}
	group, ctx := errgroup.WithContext(ctx)
	start := func(work func()) {
		group.Go(func() error {
			work()
			return nil
		})
	}
	var behind sync.WaitGroup
	// Queries wait until every follower has caught up or halted.
	follow := func(origin *mesh.Origin, log eventlog.Log, work func() error, catchUp func(context.Context) bool) {
		following, ended := context.WithCancel(ctx)
		start(func() {
			defer ended()
			err := work()
			a.reportHalt(origin, log, err)
		})
		behind.Go(func() { catchUp(following) })
	}
	a.catalogue.Pace = sharing.LinkPace
	// The store fences off a second ingester, so counting need not wait for the leases' bucket to elect a leader.
	counting := leases
	counting.Patience = longestElection
	for origin, ingester := range a.ingesters {
		ingester.Pace = sharing.ClickPace
		ingester.Conversions = a.conversions()
		follow(origin, eventlog.Clicks, func() error { return a.withLease(ctx, counting, clicksLease(origin), ingester.Run) }, ingester.CatchUp)
		follow(origin, eventlog.Links, func() error { return a.catalogue.Follow(ctx, origin) },
			func(ctx context.Context) bool { return a.catalogue.CatchUp(ctx, origin) })
		start(func() { ingester.Watch(ctx) })
	}
	start(func() { a.watchStore(ctx) })
	start(func() { a.sendReports(ctx) })
	group.Go(func() error { return a.stayRegistered(ctx) })
	group.Go(func() error { return a.withLease(ctx, leases, "housekeeping", a.maintain) })
	group.Go(func() error {
		behind.Wait()
		a.awaitMissedErasures(ctx, start)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return a.answerQueries(ctx)
	})
	return group.Wait()
}

// longestElection is how long NATS can take to replace a lost leader, with a margin.
const longestElection = 15 * time.Second

func clicksLease(origin *mesh.Origin) string { return fmt.Sprint("clicks.", origin.ID) }

// withLease runs job whenever this process has the lease, until ctx ends or job fails as eventlog.Unreadable.
func (a *Analytics) withLease(ctx context.Context, leases lease.Leases, name string, job func(context.Context) error) error {
	return eventlog.Supervise(ctx, a.config.Logger, "hold the lease "+name, func(ctx context.Context) error {
		// A process that cannot reach the store leaves the job to one that can.
		return a.health.during(ctx, func(ctx context.Context) error { return leases.Hold(ctx, name, job) })
	})
}

// Ready is nil once the role has caught up with what the logs held at its start, and
// for as long as it takes queries and can read every log. A region that is out of reach
// does not count against it, nor does a later outage of the store: an edge in the same
// process must keep its visitors.
func (a *Analytics) Ready() error {
	switch halted, unready := a.halted.Load(), a.unready.Load(); {
	case halted != nil:
		return *halted
	case unready != nil:
		return *unready
	case !a.config.Mesh.Local.Conn.IsConnected():
		return errors.New("analytics cannot reach NATS")
	}
	return nil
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

func (a *Analytics) maintain(ctx context.Context) error {
	// The holder of this lease also erases, and the store keeps the two apart only within a process.
	var refreshing sync.WaitGroup
	defer refreshing.Wait()
	refreshing.Go(func() { a.refreshSearch(ctx) })
	refreshing.Go(func() { a.digest(ctx) })
	erasures := eraser{Analytics: a}
	repairs := newMender(&erasures)
	maintained := time.Now()
	for retry.Tick(ctx, erasure.LookEvery) {
		if !repairs.runOnce(ctx) {
			continue // Erasures and roll-ups read the catalogue.
		}
		// Never at the same time as Maintain, whose roll-up could write erased detail back.
		if a.config.Erasures != nil {
			erasures.runOnce(ctx)
		}
		if time.Since(maintained) < maintainEvery {
			continue
		}
		horizon := clicks.HorizonAt(time.Now().Add(-expiryDelay), a.config.DetailRetention)
		if a.config.CoarsenAfter > 0 {
			horizon.FineVisitors = clicks.MinuteOf(time.Now().Add(-expiryDelay - a.config.CoarsenAfter)).Floor(clicks.Day)
		}
		if err := a.store.Maintain(ctx, horizon); err != nil && ctx.Err() == nil {
			a.config.Logger.Warn("the analytics store's housekeeping failed, and will be tried again", "error", err)
		}
		maintained = time.Now()
	}
	return nil
}
