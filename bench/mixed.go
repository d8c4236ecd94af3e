package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	// For every 100 redirects, 5 are a link's first visit, and one link is created.
	uncachedPercent, createPercent = 5, 1
	maxUncachedMillis              = 20
	maxCreateMillis                = 50
)

// mix is the three streams of a run.
type mix struct{ cached, uncached, creates *stream }

func newMix(rate int, cached, uncached, create func(int) error) mix {
	return mix{
		&stream{name: "cached redirects", perSecond: rate * (100 - uncachedPercent) / 100, senders: 64, send: cached},
		&stream{name: "uncached redirects", perSecond: rate * uncachedPercent / 100, senders: 64, send: uncached},
		&stream{name: "creates", perSecond: rate * createPercent / 100, senders: 32, send: create},
	}
}

func (m mix) run(ctx context.Context, length time.Duration) error {
	return runStreams(ctx, length, m.cached, m.uncached, m.creates)
}

func measureMixed(ctx context.Context, s *session) (_ []row, err error) {
	stores, err := s.stores(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := s.newCluster(ctx, rig.NATSOptions{}, stores)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	hot := s.rate / 4
	// Each of the three runs needs this many links that nobody has visited.
	perRun := newMix(s.rate, nil, nil, nil).uncached.count(s.load)
	system, err := serveSeeded(ctx, cluster, hot+3*perRun)
	if err != nil {
		return nil, err
	}
	// In production analytics has machines of its own, so the first measurement runs without it.
	analytics := cluster.Members[1]
	if err := analytics.Stop(); err != nil {
		return nil, err
	}
	visit := visitor(system.VisitorURL)
	admin := system.Admin()
	codes := cluster.codes()
	unvisited := codes[hot:]
	waypost := newMix(s.rate,
		func(i int) error { return visit(codes[i%hot]) },
		func(i int) error { return visit(unvisited[i]) },
		func(int) error {
			_, err := admin.Shorten(ctx, api.NewLink{LongURL: destination})
			return err
		})

	progress("  warming up for %s", s.load)
	if err := waypost.run(ctx, s.load); err != nil {
		return nil, fmt.Errorf("warm up: %w", err)
	}
	unvisited = unvisited[perRun:]
	before, err := coldReads(ctx, system)
	if err != nil {
		return nil, err
	}
	progress("  measuring for %s", s.load)
	if err := waypost.run(ctx, s.load); err != nil {
		return nil, err
	}
	after, err := coldReads(ctx, system)
	if err != nil {
		return nil, err
	}
	bare, err := runBareMix(ctx, s)
	if err != nil {
		return nil, err
	}
	rows := []row{{what: "Redirects and creates a second", figure: fmt.Sprintf("%s and %d", grouped(s.rate), waypost.creates.perSecond)}}
	rows = append(rows, latencyRows("Cached redirect", waypost.cached, bare.cached, 0)...)
	rows = append(rows, latencyRows("Uncached redirect", waypost.uncached, bare.uncached, maxUncachedMillis)...)
	rows = append(rows, latencyRows("Create", waypost.creates, bare.creates, maxCreateMillis)...)
	for i, what := range []string{"Cache misses", "Links read from Cassandra"} {
		rows = append(rows, row{
			what: what + ", against uncached redirects", figure: grouped(after[i] - before[i]), baseline: grouped(perRun),
			target: "no fewer", met: after[i]-before[i] >= float64(perRun),
		})
	}

	progress("  measuring again, beside analytics and ClickHouse")
	unvisited = unvisited[perRun:]
	if err := errors.Join(analytics.Start(), waypost.run(ctx, s.load)); err != nil {
		return rows, err
	}
	sent := 3 * (waypost.cached.count(s.load) + perRun)
	counted, err := timeUntil("the stats have every click", time.Now(), func() (bool, error) {
		stats, err := admin.Stats(ctx, "")
		return err == nil && stats.Clicks == uint64(sent), err
	})
	rows = append(rows, latencyRows("Beside analytics: uncached redirect", waypost.uncached, bare.uncached, 0)...)
	rows = append(rows, latencyRows("Beside analytics: create", waypost.creates, bare.creates, 0)...)
	return append(rows, row{what: "From the last redirect until the stats have them all", figure: fmt.Sprintf("%.1f s", counted.Seconds())}), err
}

// serveSeeded starts a server whose links are in Cassandra, and in neither its cache nor its tail.
func serveSeeded(ctx context.Context, cluster *seededCluster, links int) (*rig.System, error) {
	members, err := cluster.Start([]string{"edge,writer,projector,console", "analytics"})
	if err != nil {
		return nil, err
	}
	if err := cluster.fill(ctx, links); err != nil {
		return nil, err
	}
	system := members[0]
	if _, err := timeUntil("the views have the links", time.Now(), func() (bool, error) {
		metrics, err := system.Metrics(ctx)
		stored, _ := metrics.Sum("waypost_projector_sequence")
		metrics, _ = members[1].Metrics(ctx)
		listed, _ := metrics.Sum("waypost_analytics_link_events_total")
		return min(stored, listed) >= float64(links), err
	}); err != nil {
		return nil, err
	}
	return system, system.Restart()
}

// coldReads returns the cache misses, and the store reads that found a link, so far.
func coldReads(ctx context.Context, system *rig.System) ([2]float64, error) {
	metrics, err := system.Metrics(ctx)
	if err != nil {
		return [2]float64{}, err
	}
	misses, missesErr := metrics.Sum("waypost_edge_cache_misses_total")
	reads, readsErr := metrics.Sum("waypost_link_store_reads_total", "result=found")
	return [2]float64{misses, reads}, errors.Join(missesErr, readsErr)
}

// runBareMix shows what the machine and the senders add by themselves.
func runBareMix(ctx context.Context, s *session) (mix, error) {
	process, url, err := startBaseline(nil)
	if err != nil {
		return mix{}, err
	}
	defer process.Kill()
	visit := visitor(url)
	send := func(int) error { return visit(hotCode) }
	bare := newMix(s.rate, send, send, send)
	progress("  measuring the bare handler")
	if err := bare.run(ctx, warmUp); err != nil {
		return mix{}, err
	}
	return bare, bare.run(ctx, max(s.load/2, time.Second))
}

// visitor uses fasthttp, to leave the shared CPUs to the servers.
func visitor(baseURL string) func(code string) error {
	client := &fasthttp.HostClient{Addr: strings.TrimPrefix(baseURL, "http://"), Name: rig.BrowserAgent}
	return func(code string) error {
		request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
		defer fasthttp.ReleaseRequest(request)
		defer fasthttp.ReleaseResponse(response)
		request.SetRequestURI(baseURL + "/" + code)
		err := client.DoTimeout(request, response, 10*time.Second)
		if err == nil && response.StatusCode() != http.StatusFound {
			return fmt.Errorf("/%s answered %d", code, response.StatusCode())
		}
		return err
	}
}

// latencyRows reports p50 and p99. A limit above zero is the target for p99.
func latencyRows(what string, waypost, bare *stream, limit float64) (rows []row) {
	for _, p := range []float64{50, 99} {
		figure, baseline := waypost.percentile(p), bare.percentile(p)
		r := compared(fmt.Sprintf("%s, p%.0f", what, p), millis, figure, baseline)
		if p == 99 && limit > 0 {
			r = r.withTarget(fmt.Sprintf("< %.0f ms", limit), figure < limit)
		}
		rows = append(rows, r)
	}
	return rows
}
