// Package scanner has the destinations of a region's links checked by Web Risk or an operator's hook, and blocks the
// links that are hit. The link log is its backlog, so a service that is down delays nothing else and misses nothing.
package scanner

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"waypost/internal/base/retry"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/rpc"
	"waypost/internal/views/feed"
	"waypost/notifier/internal/bucket"
	"waypost/notifier/internal/outbound"
	pb "waypost/proto"
)

const (
	// maxTurnSize is the most calls that are under way at once.
	maxTurnSize = 16
	// askJobEvery is how soon a notifier notices that the job has come or gone.
	askJobEvery = 250 * time.Millisecond
)

// Config describes a notifier's scanners. The caller runs Tail.
type Config struct {
	Settings
	Reader *feed.Reader
	Tail   *feed.Tail
	// HasJob reports whether a job of the region is this notifier's.
	HasJob  func(name string) bool
	Bucket  *bucket.Bucket
	Version string
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Scanner uses one service. Each has its own progress, so that one which is down does not hold up the other.
type Scanner struct {
	Config
	service  service
	client   *outbound.Client
	limiter  *rate.Limiter
	turnSize int
	send     func(context.Context, *mesh.Origin, *pb.Command) (*pb.CommandResult, error)
	hashKey  [32]byte
	logger   *slog.Logger
	metrics  metrics

	verdicts verdicts
	clicked  *clicked
	working  atomic.Bool

	mu          sync.Mutex
	standing    standing
	lastError   string
	lastErrorAt time.Time
}

// New makes a scanner for each service that is on. It must come before the tail runs.
func New(config Config) (scanners []*Scanner) {
	for _, service := range config.services() {
		s := &Scanner{
			Config: config, service: service, client: outbound.New(outbound.Anywhere, config.Version), send: sendAsItself,
			limiter: rate.NewLimiter(rate.Limit(config.Rate), 1), turnSize: int(min(max(config.Rate, 1), maxTurnSize)),
			hashKey: config.Reader.Secret.Key(secret.Findings), logger: config.Logger.With("service", service.name()), clicked: newClicked(),
		}
		s.metrics = newMetrics(s)
		config.Tail.OnBatch(func(batch *pb.FeedBatch) {
			if s.working.Load() {
				s.clicked.add(batch.GetTallies(), time.Now())
			}
		})
		scanners = append(scanners, s)
	}
	return scanners
}

func sendAsItself(ctx context.Context, home *mesh.Origin, command *pb.Command) (*pb.CommandResult, error) {
	command.Actor = rpc.Itself()
	return rpc.Send(ctx, home, command)
}

func (s *Scanner) digestOf(text string) digest {
	hash := secret.MAC(s.hashKey, text)
	return digest(hash[:len(digest{})])
}

// Run scans whenever this notifier has the job, until ctx ends.
func (s *Scanner) Run(ctx context.Context) error {
	for s.awaitJob(ctx, true) {
		spell, end := context.WithCancel(ctx)
		var working sync.WaitGroup
		s.working.Store(true)
		working.Go(func() { s.work(spell) })
		s.awaitJob(ctx, false)
		end()
		working.Wait()
		s.working.Store(false)
	}
	return nil
}

// awaitJob waits until this notifier has the job, or has it no longer. It gives false if ctx ends first.
func (s *Scanner) awaitJob(ctx context.Context, has bool) bool {
	for s.HasJob(s.jobName()) != has {
		if !retry.Tick(ctx, askJobEvery) {
			return false
		}
	}
	return ctx.Err() == nil
}
