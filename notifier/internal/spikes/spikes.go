// Package spikes raises an alert when a link's people are far above its usual rate. A stream of the click
// batches picks candidates, and only those are compared with their past, which analytics holds.
package spikes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/statsstores"
	"waypost/internal/views/feed"
	"waypost/internal/views/linkview"
	"waypost/notifier/internal/bucket"
	"waypost/notifier/internal/peers"
	pb "waypost/proto"
)

// DefaultLeastRate is more than a classroom that scans one QR code.
const DefaultLeastRate = 360

const (
	// checksAtOnce leaves analytics a turn for owners' own stats.
	checksAtOnce = 3
	checkTimeout = 5 * time.Second
	// pollEvery is how often waiting candidates are looked at.
	pollEvery = 100 * time.Millisecond
)

// Config describes an Alerter.
type Config struct {
	// LeastRate is the people a minute below which nothing is a spike. It must be above zero.
	LeastRate float64
	Mesh      *mesh.Mesh
	View      *linkview.View
	Tail      *feed.Tail
	Jobs      *peers.Peers
	Bucket    *bucket.Bucket
	Logger    *slog.Logger
	Metrics   prometheus.Registerer
}

// Alerter reports the spikes of the links whose home this region hosts.
type Alerter struct {
	config  Config
	metrics *metrics
	stream  *stream
	// news has a token when the stream may have a candidate to give.
	news chan struct{}
	// bootID and counter name the batches, as at an edge.
	bootID   uint64
	counter  atomic.Uint64
	warnings rate.Sometimes
}

// New must come before the tail's Run.
func New(config Config) *Alerter {
	metrics := newMetrics(config.Metrics)
	a := &Alerter{
		config: config, metrics: metrics, stream: newStream(config.LeastRate, metrics),
		news: make(chan struct{}, 1), bootID: rand.Uint64(), warnings: rate.Sometimes{Interval: time.Minute},
	}
	config.Tail.OnBatch(func(batch *pb.FeedBatch) {
		if a.stream.observe(batch, time.Now()) {
			a.wake()
		}
	})
	return a
}

func (a *Alerter) wake() {
	select {
	case a.news <- struct{}{}:
	default:
	}
}

// Run checks candidates until ctx ends.
func (a *Alerter) Run(ctx context.Context) error {
	for a.await(ctx, nil) {
		if !a.stream.isIdle() && !retry.Forever(ctx, a.config.Logger, "check for spikes", func() error { return a.checkAll(ctx) }) {
			break
		}
	}
	return nil
}

// await waits for news or a tick. It gives false once ctx has ended.
func (a *Alerter) await(ctx context.Context, tick <-chan time.Time) bool {
	select {
	case <-a.news:
	case <-tick:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// checkAll works until no candidate is left. Only for that long does it hear analytics' reports, which never cease.
func (a *Alerter) checkAll(ctx context.Context) error {
	board, err := statsstores.Watch(a.config.Mesh.Local.Conn)
	if err != nil {
		return err
	}
	defer board.Close()
	j := judge{least: a.config.LeastRate, history: statsHistory{board}, episodes: a.config.Bucket, report: a.report}
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for !a.stream.isIdle() && ctx.Err() == nil {
		c, found := a.stream.next(time.Now())
		if !found {
			a.await(ctx, ticker.C)
			continue
		}
		checks.Go(func() error {
			threshold, err := a.check(ctx, j, c)
			if err != nil && !errors.Is(err, errOthersJob) && ctx.Err() == nil {
				a.warnings.Do(func() { a.config.Logger.Warn("could not check a link for a spike", "error", err) })
			}
			a.stream.settle(c, threshold, err, time.Now())
			a.wake()
			return nil
		})
	}
	return checks.Wait()
}

// check has the judge check a candidate, if that is this notifier's job.
func (a *Alerter) check(ctx context.Context, j judge, c candidate) (threshold float64, err error) {
	if !a.config.Jobs.Has("spike " + c.key.String()) {
		return 0, errOthersJob
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	current, err := a.config.View.Get(ctx, c.key)
	if err != nil {
		return 0, fmt.Errorf("look up a link: %w", err)
	}
	if current == nil { // It is another region's, and has not arrived yet.
		return noRate, nil
	}
	home := a.config.Mesh.Origin(current.GetOrigin())
	if home == nil || !home.Hosted {
		return noRate, nil
	}
	c.owner = current.GetOwner()
	c.beginning = link.Beginning(current).AsTime()
	return j.check(ctx, c)
}

// report appends a batch without clicks, which a build that knows no spikes passes over.
func (a *Alerter) report(ctx context.Context, spike *pb.Spike) error {
	local := a.config.Mesh.Local
	encoded, err := proto.Marshal(&pb.ClickBatch{
		MinReader: 1, BootId: a.bootID, Counter: a.counter.Add(1), Region: local.ID, FlushedAt: timestamppb.Now(), Spikes: []*pb.Spike{spike},
	})
	if err != nil {
		return err
	}
	// The message is named for the episode, so the log drops a repeat from any notifier within its window.
	if err := eventlog.PublishClicks(ctx, local, "spike-"+spike.GetId(), encoded); err != nil {
		return err
	}
	a.metrics.alerts.Inc()
	return nil
}
