package linkview

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func (v *View) register(registry prometheus.Registerer) {
	factory := promauto.With(registry)
	v.storeReads = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "waypost_link_store_reads_total", Help: "Lookups by key in the link store.",
	}, []string{"result"})
	for _, result := range []string{"found", "absent", "failed"} {
		v.storeReads.WithLabelValues(result)
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "waypost_link_tail_bytes", Help: "Memory held by recent link events.",
	}, func() float64 {
		bytes, _ := v.tail.state()
		return float64(bytes)
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "waypost_link_tail_overflowed", Help: "1 while the link store is too far behind for lookups to be answered.",
	}, func() float64 {
		if _, whole := v.tail.state(); whole {
			return 0
		}
		return 1
	})
	for _, cursor := range v.Cursors {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name:        "waypost_links_fresh_as_of_seconds",
			Help:        "The Unix time up to which this process has an origin's link events; 0 if not known.",
			ConstLabels: prometheus.Labels{"origin": cursor.Origin.Name},
		}, func() float64 { return float64(max(cursor.FreshAsOf().UnixMilli(), 0)) / 1000 })
	}
}
