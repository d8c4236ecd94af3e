package edge

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// responses counts answers by status. The counters are found beforehand, since that takes a lock.
type responses struct {
	byStatus  map[int]prometheus.Counter
	redirects prometheus.Counter
}

func newResponses(registry prometheus.Registerer) *responses {
	vector := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "waypost_edge_responses_total", Help: "Answers to visitors.",
	}, []string{"status"})
	r := &responses{byStatus: map[int]prometheus.Counter{}}
	for _, status := range []int{200, 204, 302, 400, 404, 405, 408, 410, 413, 431, 500, 503} {
		r.byStatus[status] = vector.WithLabelValues(strconv.Itoa(status))
	}
	r.redirects = r.byStatus[302]
	return r
}

func (r *responses) count(status int) {
	if counter := r.byStatus[status]; counter != nil {
		counter.Inc()
	}
}
