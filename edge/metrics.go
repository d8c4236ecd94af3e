package edge

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// responses counts answers by status. The counters are looked up once, because a lookup by label takes a lock.
type responses struct {
	byStatus [600]prometheus.Counter
}

func newResponses(registry prometheus.Registerer) *responses {
	vector := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "waypost_edge_responses_total", Help: "Answers to visitors.",
	}, []string{"status"})
	r := new(responses)
	for _, status := range []int{200, 204, 301, 302, 303, 307, 308, 400, 403, 404, 405, 408, 410, 413, 429, 431, 500, 503} {
		r.byStatus[status] = vector.WithLabelValues(strconv.Itoa(status))
	}
	return r
}

func (r *responses) count(status int) {
	if counter := r.byStatus[status%len(r.byStatus)]; counter != nil {
		counter.Inc()
	}
}
