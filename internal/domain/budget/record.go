package budget

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Outcome is what a limit did to a piece of work.
type Outcome string

// The outcomes.
const (
	Delayed Outcome = "delayed"
	Refused Outcome = "refused"
)

const (
	// An owner stays in the record for recordLife after it was last slowed.
	recordLife = 10 * time.Minute
	maxRecords = 200
)

// Slowed says how often one limit has held one owner back, in an unbroken spell.
type Slowed struct {
	Owner            string
	Limit            Limit
	Delayed, Refused uint64
	Last             time.Time
}

type slowedKey struct{ owner, limit string }

type record struct {
	totals *prometheus.CounterVec

	mu     sync.Mutex
	slowed map[slowedKey]Slowed
}

func newRecord() *record {
	return &record{
		totals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "waypost_budget_slowed_total", Help: "Work that a limit has delayed or refused.",
		}, []string{"limit", "outcome"}),
		slowed: map[slowedKey]Slowed{},
	}
}

// Note records that a limit has held an owner back. Rate and Queue call it themselves.
func (b *Budgets) Note(owner string, limit Limit, outcome Outcome) {
	if b == nil {
		return
	}
	r := b.record
	r.totals.WithLabelValues(limit.Name, string(outcome)).Inc()
	r.mu.Lock()
	defer r.mu.Unlock()
	key := slowedKey{owner, limit.Name}
	entry, known := r.slowed[key]
	if !known && len(r.slowed) >= maxRecords {
		oldest := slices.MinFunc(slices.Collect(maps.Values(r.slowed)), func(a, b Slowed) int { return a.Last.Compare(b.Last) })
		delete(r.slowed, slowedKey{oldest.Owner, oldest.Limit.Name})
	}
	if time.Since(entry.Last) > recordLife {
		entry = Slowed{Owner: owner, Limit: limit}
	}
	if outcome == Refused {
		entry.Refused++
	} else {
		entry.Delayed++
	}
	entry.Last = time.Now()
	r.slowed[key] = entry
}

// Slowed lists who has been slowed lately, by owner and limit.
func (b *Budgets) Slowed() []Slowed {
	r := b.record
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.slowed, func(_ slowedKey, entry Slowed) bool { return time.Since(entry.Last) > recordLife })
	return slices.SortedFunc(maps.Values(r.slowed), func(a, b Slowed) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Limit.Name, b.Limit.Name))
	})
}

var ownerSlowed = prometheus.NewDesc("waypost_budget_owner_slowed_total",
	"The same for each owner that was slowed in the last 10 minutes, up to 200 pairs of owner and limit.", []string{"owner", "limit", "outcome"}, nil)

// Describe implements prometheus.Collector.
func (b *Budgets) Describe(descriptions chan<- *prometheus.Desc) {
	b.record.totals.Describe(descriptions)
	descriptions <- ownerSlowed
}

// Collect implements prometheus.Collector.
func (b *Budgets) Collect(metrics chan<- prometheus.Metric) {
	b.record.totals.Collect(metrics)
	for _, entry := range b.Slowed() {
		for outcome, count := range map[Outcome]uint64{Delayed: entry.Delayed, Refused: entry.Refused} {
			metrics <- prometheus.MustNewConstMetric(ownerSlowed, prometheus.CounterValue, float64(count), entry.Owner, entry.Limit.Name, string(outcome))
		}
	}
}
