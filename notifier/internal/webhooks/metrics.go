package webhooks

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	delivered, failed prometheus.Counter
	paused, logReads  prometheus.Counter
	delay             prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, running func() []*sender) *metrics {
	const prefix = "waypost_notifier_"
	with := promauto.With(registerer)
	attempts := with.NewCounterVec(prometheus.CounterOpts{Name: prefix + "deliveries_total", Help: "Requests to webhooks' receivers."}, []string{"outcome"})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + "webhooks", Help: "Webhooks that this notifier delivers."},
		func() float64 { return float64(len(running())) })
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + "failing_webhooks", Help: "Those among them that wait to try an event again."}, func() (count float64) {
		for _, s := range running() {
			if s.progress.isFailing() {
				count++
			}
		}
		return count
	})
	return &metrics{
		delivered: attempts.WithLabelValues("delivered"),
		failed:    attempts.WithLabelValues("failed"),
		paused:    with.NewCounter(prometheus.CounterOpts{Name: prefix + "webhook_pauses_total", Help: "Webhooks that this notifier has paused."}),
		logReads: with.NewCounter(prometheus.CounterOpts{
			Name: prefix + "log_reads_total", Help: "Pages that a webhook read from the logs, because it was behind what is in memory.",
		}),
		delay: with.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "delivery_delay_seconds", Help: "From an event to its delivery.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 14),
		}),
	}
}

func (m *metrics) count(tried *attempt) {
	if tried.GetError() != "" {
		m.failed.Inc()
		return
	}
	m.delivered.Inc()
	m.delay.Observe(time.Since(tried.GetEventAt().AsTime()).Seconds())
}
