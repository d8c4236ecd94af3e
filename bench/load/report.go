package load

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// uniqueTolerance is nearly four standard errors of the sketch, so chance hardly ever fails a run.
const uniqueTolerance = 0.03

// Report is the outcome of a run.
type Report struct {
	Scenario    string    `json:"scenario"`
	Rate        int       `json:"rate"`
	Targets     []string  `json:"targets"`
	Owner       string    `json:"owner"`
	StartedAt   time.Time `json:"started_at"`
	Seconds     float64   `json:"seconds"`
	Interrupted bool      `json:"interrupted"`
	Requests    uint64    `json:"requests"`
	Errors      uint64    `json:"errors"`
	// Outcomes counts by HTTP status, "unanswered" and "unsent".
	Outcomes map[string]uint64 `json:"outcomes"`
	Visits   Latency           `json:"visits"`
	Creates  Latency           `json:"creates"`
	Counts   Counts            `json:"counts"`
	Timeline []Point           `json:"timeline"`
	// Failures is empty for a run that met every threshold.
	Failures []string `json:"failures"`
}

// Latency runs from the time that a request was due.
type Latency struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P90   float64 `json:"p90_ms"`
	P99   float64 `json:"p99_ms"`
	P999  float64 `json:"p999_ms"`
	Max   float64 `json:"max_ms"`
}

// Counts compares the redirects that a run got with the stats.
type Counts struct {
	People Count `json:"clicks"`
	Bots   Count `json:"bot_clicks"`
	// Visitors is for the busiest link.
	Visitors Count `json:"unique_visitors"`
	// Unanswered visits may or may not have been counted.
	Unanswered uint64 `json:"unanswered"`
}

// Count is one figure on both sides.
type Count struct {
	Sent    uint64 `json:"sent"`
	Counted uint64 `json:"counted"`
}

// Point is about a second of a run.
type Point struct {
	Second float64 `json:"second"`
	Rate   float64 `json:"rate"`
	P50    float64 `json:"p50_ms"`
	P99    float64 `json:"p99_ms"`
	Errors uint64  `json:"errors"`
	// Mode is the worst of the processes asked, or empty if none answered.
	Mode       string  `json:"mode"`
	StoreReads float64 `json:"store_reads"`
}

func (r *Report) judge(config Config) {
	r.Failures = []string{}
	failIf := func(failed bool, format string, args ...any) {
		if failed {
			r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
		}
	}
	c := r.Counts
	failIf(r.Interrupted, "the run was interrupted")
	failIf(r.Requests == 0, "nothing was sent")
	failIf(float64(r.Errors) > config.MaxErrorRate*float64(r.Requests), "%d of %d requests failed, over --max-error-rate", r.Errors, r.Requests)
	failIf(config.MaxP99 > 0 && r.Visits.P99 > config.MaxP99.Seconds()*1000, "p99 is %.2f ms, over --max-p99 %s", r.Visits.P99, config.MaxP99)
	failIf(c.People.Counted < c.People.Sent || c.Bots.Counted < c.Bots.Sent, "the stats lack clicks")
	failIf(c.People.Counted+c.Bots.Counted > c.People.Sent+c.Bots.Sent+c.Unanswered, "the stats have more clicks than were sent")
	failIf(math.Abs(float64(c.Visitors.Counted)-float64(c.Visitors.Sent)) > uniqueTolerance*float64(c.Visitors.Sent)+1+float64(c.Unanswered),
		"unique visitors are off by more than %.0f%%", 100*uniqueTolerance)
}

// Summary gives the main figures, as names and values.
func (r *Report) Summary() [][2]string {
	var outcomes []string
	for _, name := range slices.Sorted(maps.Keys(r.Outcomes)) {
		outcomes = append(outcomes, fmt.Sprintf("%d × %s", r.Outcomes[name], name))
	}
	rows := [][2]string{
		{"Requests", fmt.Sprintf("%d in %.1f s, with %d errors", r.Requests, r.Seconds, r.Errors)},
		{"Answers", strings.Join(outcomes, ", ")},
		{"Visits", r.Visits.String()},
	}
	if r.Creates.Count > 0 {
		rows = append(rows, [2]string{"Creates", r.Creates.String()})
	}
	return append(rows, [][2]string{
		{"Clicks", r.Counts.People.String()}, {"Bot clicks", r.Counts.Bots.String()},
		{"Busiest link's visitors", r.Counts.Visitors.String()},
	}...)
}

func (l Latency) String() string {
	return fmt.Sprintf("p50 %.2f, p90 %.2f, p99 %.2f, p99.9 %.2f, max %.2f ms", l.P50, l.P90, l.P99, l.P999, l.Max)
}

func (c Count) String() string { return fmt.Sprintf("%d sent, %d in the stats", c.Sent, c.Counted) }
