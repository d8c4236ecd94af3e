package sqlitestore

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := filepath.Join(t.TempDir(), "analytics.db")
		return func() (store.Store, error) { return Open(t.Context(), path) }
	})
}

func TestRefreshSearch(t *testing.T) {
	s := open(t)
	storetest.RefreshesSearch(t, s, func() {
		_, err := s.db.Write.Exec(`UPDATE states SET search = substr(search, 1, instr(search, char(29)) - 1) WHERE instr(search, char(29));
			REPLACE INTO trigrams (rowid, search) SELECT link, search FROM states`)
		if err != nil {
			t.Fatal(err)
		}
	})
}

func open(t testing.TB) *Store {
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

// A newer build must find its dimension in all of a bucket's shares or in none: a part would be scaled up to the total.
func TestARollUpDropsANewerBuildsDimensionWhole(t *testing.T) {
	s := open(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	row := store.Row{Key: link.Key{Code: "a"}, Tally: clicks.Tally{Start: 20_000 * clicks.Day, Clicks: 5}}
	newerDetails, newerShares := storetest.OtherBuild(dimension.Count+1, 5)
	for step, asNewer := range []string{`UPDATE buckets SET details = ?1, shares = ?2`, `UPDATE pending SET details = ?1 WHERE ?2 NOT NULL`} {
		must(s.Append(t.Context(), 0, store.Progress{Step: uint64(step + 1)}, []store.Row{row}))
		if step == 0 {
			must(s.rollUp(t.Context()))
		}
		_, err := s.db.Write.Exec(asNewer, newerDetails, newerShares)
		must(err)
	}
	must(s.rollUp(t.Context()))

	var details, shares []byte
	must(s.db.Read.QueryRow(`SELECT details, shares FROM buckets WHERE width = 1`).Scan(&details, &shares))
	wantDetails, wantShares := storetest.OtherBuild(dimension.Count, 10)
	if !bytes.Equal(details, wantDetails) || !bytes.Equal(shares, wantShares) {
		t.Errorf("the bucket holds %q and %q, want %q and %q", details, shares, wantDetails, wantShares)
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
			plan = strings.Replace(plan, "SCAN page\n", "", 1) // The links that have been found.
			seeks := strings.Contains(plan, "("+by.column+",code)"+by.beyond)
			if err != nil || !seeks || strings.Contains(plan, "SCAN") || strings.Contains(plan, "TEMP B-TREE") {
				t.Errorf("sort %s, owner %q: %v\n%s", sort, owner, err, plan)
			}
		}
	}
}
