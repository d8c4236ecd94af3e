package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// reason says why something was not counted.
type reason string

const (
	duplicate reason = "duplicate_batch"
	tooOld    reason = "forgotten_batch"
	expired   reason = "expired_batch"
	badBatch  reason = "malformed_batch"
	badTally  reason = "malformed_tally"
	badSketch reason = "malformed_sketch"
	badDetail reason = "malformed_detail"
)

// Metrics are shared by the ingesters of all origins.
type Metrics struct {
	batches, clicks, dropped *prometheus.CounterVec
	lag, asOf                *prometheus.GaugeVec
}

// NewMetrics registers the metrics, unless registerer is nil.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	const prefix = "waypost_analytics_"
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return promauto.With(registerer).NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, []string{"origin"})
	}
	return &Metrics{
		batches: counter("batches_total", "Click batches counted.", "origin"),
		clicks:  counter("clicks_total", "Clicks counted, of people and of bots.", "origin", "kind"),
		dropped: counter("dropped_total", "Batches, and parts of batches, that were not counted.", "origin", "reason"),
		lag:     gauge("lag_batches", "Batches in the click log that are not counted yet."),
		asOf:    gauge("as_of_timestamp_seconds", "The time before which an origin's clicks are counted."),
	}
}

// expect starts the losses at zero, since Prometheus sees no increase in a series' first value.
func (m *Metrics) expect(origin string) {
	for _, why := range []reason{duplicate, tooOld, expired, badBatch, badTally, badSketch, badDetail} {
		m.dropped.WithLabelValues(origin, string(why))
	}
}

// report comes after the group is stored, so that a retry counts nothing twice.
func (in *Ingester) report(g *group) {
	origin := in.origin.Name
	in.metrics.batches.WithLabelValues(origin).Add(float64(g.batches))
	in.metrics.clicks.WithLabelValues(origin, "person").Add(float64(g.clicks))
	in.metrics.clicks.WithLabelValues(origin, "bot").Add(float64(g.bots))
	for why, count := range g.dropped {
		in.metrics.dropped.WithLabelValues(origin, string(why)).Add(float64(count))
		if count > 0 && why != duplicate {
			in.logger.Warn("dropped click data", "reason", why, "count", count)
		}
	}
}
