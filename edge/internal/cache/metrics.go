package cache

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
)

// The results of a load.
const (
	found  = "found"
	absent = "absent"
	failed = "failed"
	shed   = "shed"
)

type metrics struct {
	hits, misses, coalesced, evictions prometheus.Counter
	loads                              *prometheus.CounterVec
	failureLog                         rate.Sometimes
}

func (c *Cache) register(registry prometheus.Registerer) {
	factory, m := promauto.With(registry), &c.metrics
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m.failureLog.Interval = logEvery
	m.hits = counter("waypost_edge_cache_hits_total", "Lookups that the cache answered.")
	m.misses = counter("waypost_edge_cache_misses_total", "Lookups that the cache could not answer.")
	m.coalesced = counter("waypost_edge_cache_coalesced_total", "Lookups that joined a load under way.")
	m.evictions = counter("waypost_edge_cache_evictions_total", "Entries dropped to make room.")
	m.loads = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "waypost_edge_loads_total", Help: "Loads of a link into the cache.",
	}, []string{"result"})
	for _, result := range []string{found, absent, failed, shed} {
		m.loads.WithLabelValues(result)
	}
	for kind, queues := range map[string][]*queue{found: {&c.links, &c.surplus}, absent: {&c.absent}, "pinned": {&c.pinned}} {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "waypost_edge_cache_bytes", Help: "Memory held by the cache.", ConstLabels: prometheus.Labels{"kind": kind},
		}, func() (bytes float64) {
			c.mu.Lock()
			defer c.mu.Unlock()
			for _, q := range queues {
				bytes += float64(q.bytes)
			}
			return bytes
		})
	}
}
