package node

import (
	"crypto/rand"
	"os"
	"time"

	dto "github.com/prometheus/client_model/go"

	"waypost/internal/logs/status"
	pb "waypost/proto"
)

func (n *node) answerStatus() error {
	id := rand.Text()[:6]
	host, _ := os.Hostname()
	recorder := status.NewRecorder(func() *pb.ProcessStatus {
		own := new(pb.ProcessStatus)
		n.describe(own)
		return own
	})
	n.back = append(n.back, recorder.Run)
	return status.Answer(n.Mesh, func() *pb.ProcessStatus {
		own := &pb.ProcessStatus{Id: id, Host: host, Region: n.Mesh.Local.ID, Roles: n.config.Roles, AtUnixMs: time.Now().UnixMilli()}
		if err := n.ready(); err != nil {
			own.Unready = err.Error()
		}
		if n.opened.Load() {
			n.describe(own)
		}
		return own
	}, recorder)
}

func (n *node) describe(own *pb.ProcessStatus) {
	families, _ := n.gather() // On an error, use the metrics that could be gathered.
	sums := map[string]*float64{}
	var answerSeconds *dto.Histogram
	for _, family := range families {
		sums[family.GetName()] = new(float64)
		for _, metric := range family.GetMetric() {
			*sums[family.GetName()] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			if family.GetName() == "waypost_edge_answer_seconds" {
				answerSeconds = metric.GetHistogram()
			}
		}
	}
	own.ProjectorLagEvents = sums["waypost_projector_lag_events"]
	own.AnalyticsLagBatches = sums["waypost_analytics_lag_batches"]
	own.Logs = n.upkeep.Logs()
	own.BehindSeconds = map[string]float64{}
	if n.view != nil {
		for _, cursor := range n.view.Cursors {
			if fresh := cursor.FreshAsOf(); !fresh.IsZero() {
				own.BehindSeconds[cursor.Origin.Name] = time.Since(fresh).Seconds()
			}
		}
	}
	for _, slowed := range n.budgets.Slowed() {
		own.Slowed = append(own.Slowed, &pb.Slowed{
			Owner: slowed.Owner, Limit: slowed.Limit.Name, Reason: slowed.Limit.String(),
			Delayed: slowed.Delayed, Refused: slowed.Refused, LastUnixMs: slowed.Last.UnixMilli(),
		})
	}
	if n.notifier != nil {
		own.Scanners = n.notifier.Scanners()
	}
	if n.edge != nil {
		own.Edge = n.edge.Status()
		own.Edge.NoCountrySource = n.config.CountryHeader == "" && n.config.GeoIPFile == ""
		own.Edge.Responses = *sums["waypost_edge_responses_total"]
		own.Edge.CacheHits = *sums["waypost_edge_cache_hits_total"]
		own.Edge.CacheMisses = *sums["waypost_edge_cache_misses_total"]
		own.Edge.AnswerBounds, own.Edge.AnswerCounts = bucketsOf(answerSeconds)
	}
}

// bucketsOf turns Prometheus's running totals into a count for each bucket, and a last one for what is above every bound.
func bucketsOf(histogram *dto.Histogram) (bounds []float64, counts []uint64) {
	var below uint64
	for _, bucket := range histogram.GetBucket() {
		bounds = append(bounds, bucket.GetUpperBound())
		counts = append(counts, bucket.GetCumulativeCount()-below)
		below = bucket.GetCumulativeCount()
	}
	return bounds, append(counts, histogram.GetSampleCount()-below)
}
