package sqlitestore

import (
	"path/filepath"
	"strings"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/link"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := filepath.Join(t.TempDir(), "analytics.db")
		return func() (store.Store, error) { return Open(t.Context(), path) }
	})
}

func open(t *testing.T) *Store {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "analytics.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestMaintainDropsWhatHasExpired(t *testing.T) {
	s := open(t)
	const at = 20_000 * clicks.Day
	row := store.Row{
		Key: link.Key{Code: "a"}, Tally: clicks.Tally{Start: at, Clicks: 1},
		Details: []clicks.Detail{{Values: clicks.ValuesOf(nil, 0), Weight: clicks.Weight{Kept: 1, Sum: 1}}},
	}
	if err := s.Append(t.Context(), 0, store.Progress{Step: 1}, []store.Row{row}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		horizon clicks.Minute
		want    [4]int // pending rows, buckets, those with shares, those with combinations
	}{{at, [4]int{0, 6, 6, 2}}, {at + clicks.Hour, [4]int{0, 5, 3, 0}}, {at + 16*clicks.Day, [4]int{0, 5, 0, 0}}} {
		if err := s.Maintain(t.Context(), clicks.Horizon{Minutes: c.horizon, Detail: c.horizon}); err != nil {
			t.Fatal(err)
		}
		var got [4]int
		err := s.db.Read.QueryRow(`SELECT (SELECT count(*) FROM pending), count(*), count(shares), count(details) FROM buckets`).
			Scan(&got[0], &got[1], &got[2], &got[3])
		if err != nil || got != c.want {
			t.Errorf("%d minutes on: got %v, %v; want %v", c.horizon-at, got, err, c.want)
		}
	}
}

func TestPagesSeekInAnIndexAndNeedNoSort(t *testing.T) {
	s := open(t)
	for sort, by := range orders {
		for _, owner := range []string{"", "ana"} {
			query, args := listQuery(store.Listing{Sort: sort, Owner: owner, After: &store.Mark{}, Terms: []string{"a"}}, "")
			var plan, step string
			err := s.view(t.Context(), func(t *txn) error {
				return t.each("EXPLAIN QUERY PLAN "+query, args, []any{new(int), new(int), new(int), &step},
					func() error { plan += step + "\n"; return nil })
			})
			seeks := strings.Contains(plan, "("+by.column+",code)"+by.beyond)
			if err != nil || !seeks || strings.Contains(plan, "SCAN") || strings.Contains(plan, "TEMP B-TREE") {
				t.Errorf("sort %s, owner %q: %v\n%s", sort, owner, err, plan)
			}
		}
	}
}
