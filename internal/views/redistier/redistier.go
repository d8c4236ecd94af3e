// Package redistier is the optional cache that a large fleet of edges shares, on Redis or Valkey.
// It only ever saves reads of the link store: when it is slow or down, it is skipped.
package redistier

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"waypost/internal/base/retry"
)

const (
	// readTimeout is all that a slow server can cost a lookup, and only until it is noticed.
	readTimeout  = 20 * time.Millisecond
	writeTimeout = 500 * time.Millisecond
	probeEvery   = 500 * time.Millisecond
	life         = 30 * time.Second
	// hotCopies spreads a hot key over the nodes of a cluster.
	hotCopies     = 8
	waitingWrites = 1024
)

type write struct {
	key    string
	value  []byte
	copies int
}

// Tier is a linkview.Tier. It is skipped until Run has reached the server.
type Tier struct {
	client redis.UniversalClient
	prefix string
	logger *slog.Logger
	writes chan write
	up     atomic.Bool
	reads  *prometheus.CounterVec
}

// New takes a redis:// or rediss:// URL; further nodes as ?addr= make it a cluster's. Keys begin
// with the namespace, which must differ between systems, regions and epochs.
func New(address, namespace string, logger *slog.Logger, metrics prometheus.Registerer) (*Tier, error) {
	client, ok := connect(address)
	if !ok {
		// Not the library's error, which would quote a password.
		return nil, errors.New("--redis must be like redis://USER:PASSWORD@HOST:6379/0, or rediss:// for TLS")
	}
	logging.Disable()
	factory := promauto.With(metrics)
	t := &Tier{
		client: client, prefix: "waypost:" + namespace + ":", logger: logger, writes: make(chan write, waitingWrites),
		reads: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "waypost_shared_tier_reads_total", Help: "Lookups in the shared tier.",
		}, []string{"result"}),
	}
	for _, result := range []string{"found", "absent", "failed", "skipped"} {
		t.reads.WithLabelValues(result)
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "waypost_shared_tier_up", Help: "0 while the shared tier is skipped."}, func() float64 {
		if t.up.Load() {
			return 1
		}
		return 0
	})
	return t, nil
}

func connect(address string) (redis.UniversalClient, bool) {
	if parsed, err := url.Parse(address); err == nil && parsed.Query().Has("addr") {
		options, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, false
		}
		options.ContextTimeoutEnabled = true
		options.MaxRetries = -1
		return redis.NewClusterClient(options), true
	}
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, false
	}
	options.ContextTimeoutEnabled = true
	options.MaxRetries = -1
	return redis.NewClient(options), true
}

func (t *Tier) name(key string, number int) string {
	return t.prefix + strconv.Itoa(number) + ":" + key
}

// Get gives nil for anything but a quick answer.
func (t *Tier) Get(ctx context.Context, key string, hot bool) []byte {
	if !t.up.Load() {
		t.reads.WithLabelValues("skipped").Inc()
		return nil
	}
	number := 0
	if hot {
		number = rand.IntN(hotCopies)
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := t.client.Get(ctx, t.name(key, number)).Bytes()
	if number != 0 && errors.Is(err, redis.Nil) {
		// A link that has just turned hot has only the first copy.
		value, err = t.client.Get(ctx, t.name(key, 0)).Bytes()
		if err == nil {
			t.Set(key, value, true)
		}
	}
	switch {
	case err == nil:
		t.reads.WithLabelValues("found").Inc()
		return value
	case errors.Is(err, redis.Nil):
		t.reads.WithLabelValues("absent").Inc()
	default:
		t.reads.WithLabelValues("failed").Inc()
		t.up.Store(false)
	}
	return nil
}

// Set never waits, and drops the value if it must.
func (t *Tier) Set(key string, value []byte, hot bool) {
	w := write{key, value, 1}
	if hot {
		w.copies = hotCopies
	}
	if t.up.Load() {
		select {
		case t.writes <- w:
		default:
		}
	}
}

// Life is the longest that a value stays.
func (t *Tier) Life() time.Duration { return life }

// Ready is always nil: the tier is optional.
func (t *Tier) Ready() error { return nil }

// Run writes, and brings the tier back after an outage, until ctx ends.
func (t *Tier) Run(ctx context.Context) error {
	defer func() { _ = t.client.Close() }()
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if !t.up.Load() {
			t.up.Store(retry.Forever(ctx, t.logger, "reach the shared tier, which is skipped meanwhile", func() error { return t.probe(ctx) }))
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case first := <-t.writes:
			if t.flush(ctx, first) != nil {
				t.up.Store(false)
			}
		}
	}
	return nil
}

// probe pings twice: the first opens the connection, and the second must be as quick as a lookup.
func (t *Tier) probe(ctx context.Context) (err error) {
	for _, timeout := range []time.Duration{writeTimeout, readTimeout} {
		probing, cancel := context.WithTimeout(ctx, timeout)
		err = errors.Join(err, t.client.Ping(probing).Err())
		cancel()
	}
	return err
}

func (t *Tier) flush(ctx context.Context, first write) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	batch := t.client.Pipeline()
	for w := first; ; w = <-t.writes {
		for number := range w.copies {
			// Jittered, so that the copies do not all expire, and send edges to the store, at once.
			batch.Set(ctx, t.name(w.key, number), w.value, life-rand.N(life/3))
		}
		if len(t.writes) == 0 || batch.Len() >= waitingWrites {
			break
		}
	}
	_, err := batch.Exec(ctx)
	return err
}
