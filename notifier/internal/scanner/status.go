package scanner

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	pb "waypost/proto"
)

// standing is what the run last reported. Ages are worked out when asked for, so they grow while it is stuck.
type standing struct {
	waitingSince, earlierLinksAt time.Time
	down                         bool
	retrying                     int
}

func (r *run) report() {
	now := standing{waitingSince: r.front.waitingSince(), down: r.down, retrying: len(r.retries)}
	for _, l := range r.lanes {
		switch {
		case l.isDone():
		case l.owner == "":
			now.earlierLinksAt = earliest(now.earlierLinksAt, cmp.Or(l.reached, time.Unix(0, 0))) // It may have read nothing yet.
		default:
			now.waitingSince = earliest(now.waitingSince, earliest(l.waitingSince(), l.reached))
		}
	}
	for _, retry := range r.retries {
		if retry.GetFailures() == 1 { // After that it is the destination's fault, and no backlog.
			now.waitingSince = earliest(now.waitingSince, timeOf(retry.GetChangedAt()))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.standing = now
}

// earliest ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (s *Scanner) noteError(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastError, s.lastErrorAt = err.Error(), time.Now()
}

// Status is nil unless this notifier has the job.
func (s *Scanner) Status() *pb.ScanStatus {
	if !s.working.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status := &pb.ScanStatus{
		Service: s.service.name(), Down: s.standing.down, LastError: s.lastError, LastErrorAt: timestampOf(s.lastErrorAt),
		Retrying: uint32(s.standing.retrying), ClickedWaiting: uint32(s.clicked.count()), EarlierLinksAt: timestampOf(s.standing.earlierLinksAt),
	}
	if since := s.standing.waitingSince; !since.IsZero() {
		status.BacklogSeconds = max(time.Since(since).Seconds(), 0)
	}
	return status
}

type metrics struct {
	clean, hit, failed prometheus.Counter
	blocks, givenUp    prometheus.Counter
}

func newMetrics(s *Scanner) metrics {
	const prefix = "waypost_notifier_scan_"
	with, labels := promauto.With(s.Metrics), prometheus.Labels{"service": s.service.name()}
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help, ConstLabels: labels}
	}
	gauge := func(name, help string, value func(*pb.ScanStatus) float64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help, ConstLabels: labels}, func() float64 { return value(s.Status()) })
	}
	gauge("active", "1 if this notifier does its region's scanning.", func(status *pb.ScanStatus) float64 { return oneIf(status != nil) })
	gauge("down", "1 while the service fails or has asked for a pause.", func(status *pb.ScanStatus) float64 { return oneIf(status.GetDown()) })
	gauge("backlog_seconds", "The age of the oldest change that is not checked.", (*pb.ScanStatus).GetBacklogSeconds)
	gauge("retrying", "Destinations that got no verdict, and will be tried again.", func(status *pb.ScanStatus) float64 { return float64(status.GetRetrying()) })
	calls := with.NewCounterVec(counter("calls_total", "Calls to the scanning service."), []string{"outcome"})
	return metrics{
		clean: calls.WithLabelValues("clean"), hit: calls.WithLabelValues("hit"), failed: calls.WithLabelValues("failed"),
		blocks:  with.NewCounter(counter("blocks_total", "Blocks that hits have made.")),
		givenUp: with.NewCounter(counter("given_up_total", "Destinations left unchecked, because too many others got no verdict either.")),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (m metrics) count(result outcome) {
	switch {
	case result.err != nil:
		m.failed.Inc()
	case len(result.threats) > 0:
		m.hit.Inc()
	default:
		m.clean.Inc()
	}
}
