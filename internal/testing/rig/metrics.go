package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape, by metric name.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes /metrics.
func (s *System) Metrics(ctx context.Context) (Metrics, error) {
	response, err := Send(ctx, s.OpsURL, Request{Target: "/metrics"})
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(response.Body))
	if err != nil {
		return nil, fmt.Errorf("read /metrics (status %d): %w", response.Status, err)
	}
	return families, nil
}

// Sum adds up the series of a counter or gauge that have all the labels, each
// given as name=value. It is an error if there is none.
func (m Metrics) Sum(name string, labels ...string) (float64, error) {
	total, found := 0.0, false
	for _, series := range m[name].GetMetric() {
		var has []string
		for _, pair := range series.GetLabel() {
			has = append(has, pair.GetName()+"="+pair.GetValue())
		}
		lacks := func(label string) bool { return !slices.Contains(has, label) }
		if !slices.ContainsFunc(labels, lacks) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			found = true
		}
	}
	if !found {
		return 0, fmt.Errorf("/metrics has no %s%v", name, labels)
	}
	return total, nil
}

// Redirects is how many redirects the edge has answered since it started.
func (s *System) Redirects(ctx context.Context) (uint64, error) {
	metrics, err := s.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	total, err := metrics.Sum("waypost_edge_responses_total", "status=302")
	return uint64(total), err
}
