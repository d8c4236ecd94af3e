package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
)

const (
	pauseRate, quietRate     = 12_000, 5
	beforePause, pauseLength = 3 * time.Second, time.Minute
	// pauseRun leaves time to recover, and makes over a million visits.
	pauseRun = 87 * time.Second
)

func measurePause(ctx context.Context, s *session) ([]row, error) {
	return s.withLoneEdge(ctx, 1, withAnalytics, func(e *loneEdge) ([]row, error) {
		key, err := e.back.NewOwner(ctx, "quiet")
		if err != nil {
			return nil, err
		}
		quietLink, err := e.back.Client(key.Token).Shorten(ctx, api.NewLink{LongURL: destination})
		if err != nil {
			return nil, err
		}
		viral, hangUp, err := visits(e.VisitorURL, e.codes[0], pauseRate)
		if err != nil {
			return nil, err
		}
		defer hangUp()
		quiet, hangUpQuiet, err := visits(e.VisitorURL, quietLink.Code, quietRate)
		if err != nil {
			return nil, err
		}
		defer hangUpQuiet()
		var modes []string
		group, running := errgroup.WithContext(ctx)
		group.Go(func() error { return runStreams(running, pauseRun, viral, quiet) })
		group.Go(func() error {
			nats := e.cluster.NATS.Nodes[0].Process
			retry.Pause(running, beforePause)
			err := nats.Freeze(true)
			retry.Pause(running, pauseLength)
			return errors.Join(err, nats.Freeze(false))
		})
		for began := time.Now(); time.Since(began) < pauseRun && retry.Pause(running, time.Second/2); {
			metrics, _ := e.Metrics(ctx)
			for _, mode := range []string{"NORMAL", "DEGRADED", "STALLED", "RECOVERY"} {
				if on, _ := metrics.Sum("waypost_edge_mode", "mode="+mode); on == 1 {
					modes = slices.Compact(append(modes, mode))
				}
			}
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		viralStats, viralErr := e.settledStats(ctx, e.codes[0], len(viral.latencies))
		quietStats, quietErr := e.settledStats(ctx, quietLink.Code, len(quiet.latencies))
		if err := errors.Join(viralErr, quietErr); err != nil {
			return nil, err
		}
		return pauseRows(viral, quiet, viralStats, quietStats, modes), nil
	})
}

func (e *loneEdge) settledStats(ctx context.Context, code string, sent int) (stats *api.Stats, err error) {
	began := time.Now()
	for {
		stats, err = e.back.Admin().Stats(ctx, code, client.Param("window", "1h"))
		complete := err == nil && stats.Clicks >= uint64(sent)
		if complete || time.Since(began) > statsWait {
			return stats, err
		}
		if !retry.Pause(ctx, time.Second/2) {
			return stats, err
		}
	}
}

func pauseRows(viral, quiet *stream, viralStats, quietStats *api.Stats, modes []string) []row {
	sent, quietSent := uint64(len(viral.latencies)), uint64(len(quiet.latencies))
	uniques := float64(*viralStats.UniqueVisitors)
	var known uint64
	for _, referrer := range quietStats.Breakdowns["referrer"] {
		if referrer.Value == "news.example" && !quietStats.Sampled {
			known = referrer.Clicks
		}
	}
	path := strings.Join(modes, ", ")
	return []row{
		{what: "p99 at 12,000 a second with NATS paused for 60 s, without an error", figure: millis(viral.percentile(99))},
		{what: "Modes", figure: path, target: "STALLED, RECOVERY, NORMAL", met: strings.Contains(path, "STALLED") && strings.HasSuffix(path, "RECOVERY, NORMAL")},
		{what: "Clicks in the stats, against redirects", figure: grouped(viralStats.Clicks), baseline: grouped(sent), target: "equal", met: viralStats.Clicks == sent},
		compared("Unique visitors, against people", grouped, uniques, float64(sent)).withTarget("within 2%", math.Abs(uniques/float64(sent)-1) <= 0.02),
		{what: "A quiet owner's clicks with full detail", figure: grouped(known), baseline: grouped(quietSent), target: "all", met: known == quietSent},
	}
}
