package ingest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"waypost/analytics/internal/store"
)

var errFault = errors.New("injected fault")

// faultyStore fails before and after each step. Like a store without
// transactions, it holds the ingester to sending the same rows under a token.
type faultyStore struct {
	store.Clicks
	t *testing.T

	mu     sync.Mutex
	random *rand.Rand
	sent   map[uint64][]string // by step
	faults map[string]int
}

func (f *faultyStore) fails(where string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.faults[where] >= 2 || f.random.IntN(2) == 0 {
		return false
	}
	f.faults[where]++
	return true
}

func (f *faultyStore) spent() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	total := 0
	for _, count := range f.faults {
		total += count
	}
	return total == 8
}

func (f *faultyStore) around(step string, do func() error) error {
	if f.fails("before " + step) {
		return errFault
	}
	if err := do(); err != nil || !f.fails("after "+step) {
		return err
	}
	return errFault
}

func (f *faultyStore) Reserve(ctx context.Context, origin uint32, step, through uint64) error {
	return f.around("Reserve", func() error { return f.Clicks.Reserve(ctx, origin, step, through) })
}

func (f *faultyStore) Append(ctx context.Context, origin uint32, next store.Progress, rows []store.Row) error {
	var sent []string
	for _, row := range rows {
		sent = append(sent, fmt.Sprint(row.Key, row.Start, row.Clicks, row.Bots, row.Details))
	}
	f.mu.Lock()
	if earlier, retried := f.sent[next.Step]; retried && !reflect.DeepEqual(earlier, sent) {
		f.t.Errorf("step %d was sent as %v and again as %v", next.Step, earlier, sent)
	}
	f.sent[next.Step] = sent
	f.mu.Unlock()
	return f.around("Append", func() error { return f.Clicks.Append(ctx, origin, next, rows) })
}
