// Package storetest is the conformance suite that every link store passes.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
)

// Run tests the empty stores that open gives.
func Run(t *testing.T, open func(*testing.T) linkstore.Store) {
	for name, test := range map[string]func(suite){
		"keys match exactly":          suite.exactKeys,
		"any of several keys":         suite.anyOfKeys,
		"order and repeats":           suite.anyOrder,
		"ranges":                      suite.ranges,
		"expiry":                      suite.expiry,
		"checkpoints only rise":       suite.checkpoints,
		"one owner":                   suite.owner,
		"writers at once":             suite.concurrent,
		"a large batch of large rows": suite.large,
	} {
		t.Run(name, func(t *testing.T) { test(suite{t, open(t)}) })
	}
}

type suite struct {
	*testing.T
	store linkstore.Store
}

func row(key string, claim int64, epoch uint32, version uint64) linkstore.Row {
	return linkstore.Row{
		Key: key, Rank: link.Rank{Claim: claim, Order: link.Order(epoch, version)},
		Value: fmt.Appendf([]byte{0, 0xff}, "%s %d %d %d", key, claim, epoch, version),
	}
}

func (s suite) put(checkpoint linkstore.Checkpoint, rows ...linkstore.Row) {
	s.Helper()
	if err := s.store.Put(s.Context(), rows, checkpoint); err != nil {
		s.Error(err)
	}
}

func same(a, b linkstore.Row) bool {
	return a.Key == b.Key && a.Rank == b.Rank && bytes.Equal(a.Value, b.Value) && a.ExpiresAt.Equal(b.ExpiresAt)
}

func (s suite) wantFirst(want linkstore.Row) {
	s.Helper()
	if got, err := s.store.First(s.Context(), want.Key); err != nil || got == nil || !same(*got, want) {
		s.Errorf("first of %q: got %.200v, %v; want %.200v", want.Key, got, err, want)
	}
}

func (s suite) wantNone(key string) {
	s.Helper()
	if got, err := s.store.First(s.Context(), key); got != nil || err != nil {
		s.Errorf("first of %q: got %v, %v; want none", key, got, err)
	}
}

func (s suite) exactKeys() {
	keys := []string{"l/aB1", "l/Ab1", "l/menü", "l/'; DROP TABLE x; --", "l/a%"}
	for _, key := range keys {
		s.put(linkstore.Checkpoint{}, row(key, 1, 1, 1))
	}
	for _, key := range keys {
		s.wantFirst(row(key, 1, 1, 1))
	}
	s.wantNone("l/ab1")
	s.wantNone("l/a")
}

func (s suite) anyOfKeys() {
	s.put(linkstore.Checkpoint{}, row("l/menü", 1, 1, 1), row("l/menü", 1, 1, 2))
	absent := []string{"l/MENÜ", "l/men", "l/menü/a", "a/menü", "l/a", "l/b", "l/c", "l/d", "l/e", "l/f", "l/f"}
	for count := range len(absent) + 1 {
		if got, err := s.store.HasAny(s.Context(), absent[:count]); got || err != nil {
			s.Errorf("%d absent keys: got %v, %v", count, got, err)
		}
		keys := slices.Insert(slices.Clone(absent), count, "l/menü")
		if got, err := s.store.HasAny(s.Context(), keys); !got || err != nil {
			s.Errorf("a key in place %d: got %v, %v", count, got, err)
		}
	}
}

func (s suite) anyOrder() {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 10 {
		key := fmt.Sprint("l/", i)
		want := row(key, 10, 2, 2)
		rows := []linkstore.Row{row(key, 10, 1, 1), row(key, 10, 1, 3), want, want, row(key, 11, 7, 9)}
		for _, next := range random.Perm(len(rows)) {
			s.put(linkstore.Checkpoint{}, rows[next])
		}
		s.wantFirst(want)
	}
}

func (s suite) ranges() {
	var rows []linkstore.Row
	for version := range uint64(9) {
		rows = append(rows, row("l/a", 1, 1, version+1))
	}
	s.put(linkstore.Checkpoint{}, append(rows, rows[3], row("l/a", 2, 1, 4), row("l/b", 1, 1, 4))...)
	for limit, want := range map[int][]linkstore.Row{2: rows[2:4], 100: rows[2:7]} {
		got, err := s.store.Range(s.Context(), "l/a", 1, link.Order(1, 2), link.Order(1, 7), limit)
		if err != nil || !slices.EqualFunc(got, want, same) {
			s.Errorf("limit %d: got %v, %v; want %v", limit, got, err, want)
		}
	}

	var large []linkstore.Row
	for version := range uint64(5) {
		next := row("l/large", 1, 1, version+1)
		next.Value = make([]byte, linkstore.RangeBytes*2/5)
		large = append(large, next)
	}
	s.put(linkstore.Checkpoint{}, large...)
	got, err := s.store.Range(s.Context(), "l/large", 1, 0, link.Order(1, 5), 100)
	if err != nil || !slices.EqualFunc(got, large[:3], same) {
		s.Errorf("got %d large rows and %v, want the first 3", len(got), err)
	}
}

func (s suite) expiry() {
	past, coming := row("i/past", 0, 1, 1), row("i/coming", 0, 1, 1)
	past.ExpiresAt, coming.ExpiresAt = time.Now().Add(-time.Hour), time.Now().Add(time.Hour).Truncate(time.Second)
	s.put(linkstore.Checkpoint{}, past, coming)
	s.wantNone(past.Key)
	s.wantFirst(coming)
}

func (s suite) checkpoints() {
	if got, err := s.store.Checkpoints(s.Context()); len(got) != 0 || err != nil {
		s.Fatalf("an empty store has %v, %v", got, err)
	}
	puts := []linkstore.Checkpoint{
		{Place: eventlog.Place{Sequence: 9, Checksum: 1<<32 - 1}},
		{Origin: 31, Place: eventlog.Place{Sequence: 4}},
		{Place: eventlog.Place{Sequence: 7, Checksum: 2}},
	}
	for _, checkpoint := range puts {
		s.put(checkpoint, row("l/a", 1, 1, 1))
	}
	if got, err := s.store.Checkpoints(s.Context()); err != nil || len(got) != 2 || got[0] != puts[0].Place || got[31] != puts[1].Place {
		s.Errorf("got %v, %v", got, err)
	}
}

func (s suite) concurrent() {
	var writing sync.WaitGroup
	for range 4 {
		writing.Go(func() {
			for version := uint64(1); version <= 10; version++ {
				s.put(linkstore.Checkpoint{Place: eventlog.Place{Sequence: version}}, row("l/a", 1, 1, version))
			}
		})
	}
	writing.Wait()
	s.wantFirst(row("l/a", 1, 1, 10))
}

func (s suite) large() {
	var rows []linkstore.Row
	for i := range 300 {
		next := row(fmt.Sprint("l/", i), 1, 1, 1)
		next.Value = bytes.Repeat(next.Value, 2000)
		rows = append(rows, next)
	}
	s.put(linkstore.Checkpoint{}, rows...)
	s.wantFirst(rows[0])
	s.wantFirst(rows[len(rows)-1])
	unseen := len(rows)
	err := s.store.Scan(s.Context(), func(got linkstore.Row) error {
		unseen--
		if !slices.ContainsFunc(rows, func(put linkstore.Row) bool { return same(put, got) }) {
			return fmt.Errorf("%s was never put", got.Key)
		}
		return nil
	})
	if unseen != 0 || err != nil {
		s.Errorf("a scan left out %d rows, %v", unseen, err)
	}
}

func (s suite) owner() {
	for _, claim := range []struct {
		system string
		want   error
	}{{"a", nil}, {"b", linkstore.ErrOtherSystem}, {"a", nil}} {
		if err := linkstore.Claim(s.Context(), s.store, claim.system); !errors.Is(err, claim.want) {
			s.Errorf("system %s: got %v, want %v", claim.system, err, claim.want)
		}
	}
}
