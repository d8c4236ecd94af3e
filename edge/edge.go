// Package edge answers visitors. It redirects them from a cache that events keep current, and
// sends their clicks to the click log in batches.
package edge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"waypost/edge/internal/cache"
	"waypost/edge/internal/clicks"
	"waypost/edge/internal/geo"
	"waypost/edge/internal/hot"
	"waypost/edge/internal/scan"
	"waypost/edge/internal/server"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/clicktoken"
	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/domain/policy"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/signals"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkview"
)

const (
	defaultCacheBytes = 64 << 20
	defaultHotRate    = 100
)

// Config describes an edge.
type Config struct {
	// Listener is closed by Run.
	Listener net.Listener
	// Encrypted can be nil. It gives connections whose TLS handshake is done, and is closed by Run.
	Encrypted net.Listener
	// WithoutLoop gives every connection a goroutine, even where a readiness loop could answer it.
	WithoutLoop bool
	// Mesh must stay connected until Run has returned.
	Mesh *mesh.Mesh
	// View and Control are run by the caller, after New.
	View    *linkview.View
	Control *controlview.View
	Secret  secret.Root
	// Lists can be nil. The caller runs it, after New.
	Lists *policy.Policy
	// CacheBytes bounds the cache; zero means 64 MiB.
	CacheBytes int64
	// HotRate is the clicks a second from which a link is pinned everywhere; zero means 100.
	HotRate float64
	// MissRate is the unknown codes a second that one client can ask for; zero means any number.
	MissRate float64
	// SpoolDir, if set, takes up to SpoolBytes of clicks while NATS is away. It is made when needed.
	SpoolDir   string
	SpoolBytes int64
	// TrustedProxies are the peers whose AddressHeader and CountryHeader are believed.
	TrustedProxies []netip.Prefix
	// AddressHeader is X-Forwarded-For or Forwarded. Empty means X-Forwarded-For.
	AddressHeader string
	// CountryHeader names a header that holds the visitor's country, and GeoIPFile an .mmdb file
	// for visits without it. Either can be empty.
	CountryHeader, GeoIPFile string
	// SecondGeoIPFile can be empty. If not, one of the two files has the countries, and the other AS numbers.
	SecondGeoIPFile string
	Logger          *slog.Logger
	Metrics         prometheus.Registerer
	// Budgets can be nil, for the default limits.
	Budgets *budget.Budgets
}

// Edge is the role that answers visitors.
type Edge struct {
	config  Config
	handler *handler
	hot     *hot.Tracker
	lag     signals.LagGauge
	serving atomic.Bool
}

// New makes an edge and subscribes it to changes, so it must come before View and Control run.
func New(config Config) (*Edge, error) {
	if config.CacheBytes < 0 {
		return nil, errors.New("the size of the edge's cache cannot be negative")
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	geoFiles := slices.DeleteFunc([]string{config.GeoIPFile, config.SecondGeoIPFile}, func(path string) bool { return path == "" })
	countries, err := geo.Open(geoFiles, config.CountryHeader == "")
	if err != nil {
		return nil, err
	}
	if config.CountryHeader != "" && len(config.TrustedProxies) == 0 {
		config.Logger.Warn("the country header is ignored until --trusted-proxies names who may send it", "header", config.CountryHeader)
	}
	e := &Edge{config: config}
	links := cache.New(cache.Config{
		Bytes:        cmp.Or(config.CacheBytes, defaultCacheBytes),
		Resolve:      e.resolve,
		ResolveLocal: e.resolveLocal,
		Blocked:      e.blocked,
		Budgets:      config.Budgets,
		Logger:       config.Logger, Metrics: config.Metrics,
	})
	e.hot = hot.New(hot.Config{Mesh: config.Mesh, Cache: links, Threshold: cmp.Or(config.HotRate, defaultHotRate), Metrics: config.Metrics})
	recorder := clicks.New(clicks.Config{
		Region: config.Mesh.Local.ID, VisitorKey: config.Secret.Key(secret.Visitors), Geo: countries, Counted: e.hot.Count,
		Publish: func(ctx context.Context, name string, batch []byte) error {
			return eventlog.PublishClicks(ctx, config.Mesh.Local, name, batch)
		},
		PublishOnce: func(batch []byte) error { return eventlog.PublishClicksOnce(config.Mesh.Local, batch) },
		ConsumerLag: e.lag.Batches, SpoolDir: config.SpoolDir, SpoolBytes: config.SpoolBytes,
		Logger: config.Logger, Metrics: config.Metrics, Budgets: config.Budgets,
	})
	e.handler = &handler{
		control: config.Control, countries: countries, gates: newGates(config),
		links: links, clicks: recorder, scans: scan.New(config.MissRate, countries.ASN),
		visitors: newVisitors(config), responses: newResponses(config.Metrics), unknown: newUnknownCounter(config),
		tokens: clicktoken.New(config.Secret), lists: config.Lists,
	}
	config.View.Subscribe(links.Apply)
	config.Lists.OnChange(links.Review)
	config.Control.OnBlockChange(func(target control.Target) {
		if target.Owner == "" {
			links.BlocksChanged(target.Key)
		} else {
			links.Review()
		}
	})
	return e, nil
}

func (e *Edge) blocked(l *cache.Link) bool {
	_, stopped := e.config.Control.Stopped(l.Key, l.Owner)
	return stopped || (e.config.Lists != nil && e.config.Lists.Refusal(l.Destinations()...) != "")
}

func (e *Edge) resolve(ctx context.Context, prefixes []link.Key, spellings ...link.Key) (linkview.Answer, error) {
	ctx, err := e.beginLookup(ctx, spellings[0])
	if err != nil {
		return linkview.Answer{}, err
	}
	return e.config.View.ResolvePath(ctx, prefixes, spellings...)
}

func (e *Edge) resolveLocal(ctx context.Context, spellings ...link.Key) (linkview.Answer, error) {
	ctx, err := e.beginLookup(ctx, spellings[0])
	if err != nil {
		return linkview.Answer{}, err
	}
	return e.config.View.ResolveLocal(ctx, spellings...)
}

// beginLookup gives the context for a lookup. It fails until the control log is read, since the link could be blocked.
func (e *Edge) beginLookup(ctx context.Context, key link.Key) (context.Context, error) {
	if e.handler.links.Pinned(key) {
		ctx = linkview.Hot(ctx)
	}
	return ctx, e.config.Control.Ready()
}

// Run serves until ctx ends. It then finishes the requests under way and waits for the log to
// acknowledge every click. It returns nil if that succeeded.
func (e *Edge) Run(ctx context.Context) error {
	listening, err := e.lag.Listen(e.config.Mesh.Local.Conn)
	if err == nil {
		defer func() { _ = listening.Unsubscribe() }()
	}
	// The recorder outlives the server, to count its last requests.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	recorded, tracked := make(chan error, 1), make(chan error, 1)
	go func() { tracked <- e.hot.Run(recording) }()
	go func() { recorded <- e.handler.clicks.Run(recording) }()
	var background sync.WaitGroup
	background.Go(func() { e.answerRoutes(recording) })
	background.Go(func() { e.handler.unknown.Run(recording) })

	e.serving.Store(true)
	defer e.serving.Store(false)
	// The edge says that it is not ready before it closes any connection.
	accepting, stopAccepting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAccepting()
	stopWatching := context.AfterFunc(ctx, func() {
		e.serving.Store(false)
		stopAccepting()
	})
	defer stopWatching()
	err = server.Run(accepting, server.Config{
		Listener: e.config.Listener, Encrypted: e.config.Encrypted, WithoutLoop: e.config.WithoutLoop,
		Handler: e.handler.serve, Refuse: e.handler.show, Logger: e.config.Logger,
	})
	stopRecording()
	err = errors.Join(err, <-tracked, <-recorded)
	background.Wait()
	e.handler.links.Wait()
	return err
}

// Ready is nil while the edge accepts visitors and can look links up.
func (e *Edge) Ready() error {
	if !e.serving.Load() {
		return errors.New("not accepting visitors")
	}
	return errors.Join(e.config.View.Ready(), e.config.Control.Ready())
}
