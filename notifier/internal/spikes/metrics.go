package spikes

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	watched                                    prometheus.Gauge
	candidates, alerts, failures               prometheus.Counter
	oldBatches, repeatedBatches, excessBatches prometheus.Counter
	crowdedTallies, abandoned                  prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	const prefix = "waypost_notifier_spike_"
	with := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	drops := with.NewCounterVec(prometheus.CounterOpts{Name: prefix + "drops_total", Help: "What spike alerts have left out."}, []string{"reason"})
	return &metrics{
		watched:    with.NewGauge(prometheus.GaugeOpts{Name: prefix + "watched_links", Help: "Links whose rate was counted exactly, as of the last clicks."}),
		candidates: counter("candidates_total", "Times that a link was busy enough to compare with its past."),
		alerts:     counter("alerts_total", "Spikes that this notifier has reported."),
		failures:   counter("check_failures_total", "Checks of a candidate that failed, as when analytics does not answer."),

		oldBatches:      drops.WithLabelValues("old_batch"),
		repeatedBatches: drops.WithLabelValues("repeated_batch"),
		excessBatches:   drops.WithLabelValues("too_many_batches"),
		crowdedTallies:  drops.WithLabelValues("too_many_links"),
		abandoned:       drops.WithLabelValues("unchecked"),
	}
}
