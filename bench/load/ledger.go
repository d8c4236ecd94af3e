package load

import (
	"math/bits"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Outcomes that are no HTTP status.
const (
	unanswered = 0
	unsent     = -1
)

// ledger holds what a run has sent and seen. Its memory does not grow with the requests.
type ledger struct {
	mu                      sync.Mutex
	visits, creates, second *hdrhistogram.Histogram
	outcomes                map[int]uint64
	requests, errors        uint64
	counts                  Counts
	// seen is a bit set of visitors for each of the two busiest links: the viral one, and the next.
	seen [2][]uint64
}

func newLedger(visitors int) *ledger {
	histogram := func() *hdrhistogram.Histogram { return hdrhistogram.New(1, time.Minute.Microseconds(), 3) }
	return &ledger{
		visits: histogram(), creates: histogram(), second: histogram(), outcomes: map[int]uint64{},
		seen: [2][]uint64{make([]uint64, visitors/64+1), make([]uint64, visitors/64+1)},
	}
}

func expected(of kind, status int) bool {
	switch of {
	case visit:
		return status == http.StatusFound
	case create:
		return status == http.StatusCreated
	}
	return status == http.StatusNotFound || status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

func (l *ledger) record(sent request, status int) {
	took := time.Since(sent.due)
	if status == unsent {
		took = max(took, requestTimeout) // Leaving it out would flatter the percentiles.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests++
	l.outcomes[status]++
	if !expected(sent.kind, status) {
		l.errors++
	}
	micros := min(took, time.Minute).Microseconds()
	if sent.kind == create {
		_ = l.creates.RecordValue(micros) // It is within the range.
		return
	}
	if sent.kind == guess {
		return // Refusals are quick, and would flatter the visits' percentiles.
	}
	_ = l.visits.RecordValue(micros)
	_ = l.second.RecordValue(micros)
	switch {
	case status == unanswered:
		l.counts.Unanswered++
	case status != http.StatusFound:
	case isBot(sent.visitor):
		l.counts.Bots.Sent++
	default:
		l.counts.People.Sent++
		if sent.link < len(l.seen) {
			l.seen[sent.link][sent.visitor/64] |= 1 << (sent.visitor % 64)
		}
	}
}

func latencyOf(h *hdrhistogram.Histogram) Latency {
	at := func(percentile float64) float64 { return float64(h.ValueAtQuantile(percentile)) / 1000 }
	return Latency{Count: h.TotalCount(), P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)}
}

// takeSecond returns the latency of the visits since the last call, and the errors so far.
func (l *ledger) takeSecond() (Latency, uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.second.Reset()
	return latencyOf(l.second), l.errors
}

func (l *ledger) fill(report *Report) {
	report.Requests, report.Errors, report.Counts = l.requests, l.errors, l.counts
	report.Visits, report.Creates = latencyOf(l.visits), latencyOf(l.creates)
	report.Outcomes = map[string]uint64{}
	for status, count := range l.outcomes {
		switch status {
		case unanswered:
			report.Outcomes["unanswered"] = count
		case unsent:
			report.Outcomes["unsent"] = count
		default:
			report.Outcomes[strconv.Itoa(status)] = count
		}
	}
}

// busiest returns the link with the most distinct people, and their number.
func (l *ledger) busiest() (link int, people uint64) {
	for i, marks := range l.seen {
		var count uint64
		for _, word := range marks {
			count += uint64(bits.OnesCount64(word))
		}
		if count > people {
			link, people = i, count
		}
	}
	return link, people
}
