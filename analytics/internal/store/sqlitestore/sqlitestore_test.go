package sqlitestore

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/blob"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
)

// tierAll puts every click into buckets, and mixed some of them.
var (
	tierAll = limits{backfillBulk: 1}
	mixed   = limits{looseRows: 2, looseBulk: 12 * leastBulk, backfillBulk: 3 * leastBulk}
)

func TestConformance(t *testing.T) {
	for name, limits := range map[string]limits{"usual": usualLimits, "tiers": {backfillBulk: usualLimits.backfillBulk}} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) storetest.Opener {
				path := filepath.Join(t.TempDir(), "analytics.db")
				return func() (store.Store, error) {
					s, err := Open(t.Context(), path)
					if err == nil {
						s.limits = limits
					}
					return s, err
				}
			})
		})
	}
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
	row := store.Row{
		Key: link.Key{Code: "a"}, Tally: clicks.Tally{Start: epoch, Clicks: 1},
		Details: []clicks.Detail{{Values: clicks.ValuesOf(nil, 0), Weight: clicks.Weight{Kept: 1, Sum: 1}}},
	}
	tiered, loose := open(t), open(t)
	tiered.limits = tierAll
	add(t, tiered, row)
	add(t, loose, row)
	for _, c := range []struct {
		after         clicks.Minute
		buckets, rows string // How many there are, how many have shares, and how many have detail.
	}{{0, "6 6 2", "1 0 1"}, {clicks.Hour, "5 3 0", "1 0 0"}, {period, "5 0 0", "1 0 0"}} {
		horizon := clicks.Horizon{Minutes: epoch + c.after, Detail: epoch + c.after}
		must(t, tiered.Maintain(t.Context(), horizon))
		must(t, loose.Maintain(t.Context(), horizon))
		expect := func(s *Store, table, want string) {
			var got string
			must(t, s.db.Read.QueryRow(`SELECT concat_ws(' ', count(*), count(shares), count(details)) FROM `+table).Scan(&got))
			if got != want {
				t.Errorf("%d minutes on, %s has %s, want %s", c.after, table, got, want)
			}
		}
		expect(tiered, `buckets`, c.buckets)
		expect(tiered, `owner_buckets`, c.buckets)
		expect(loose, `(SELECT NULL AS shares, details FROM loose)`, c.rows)
		expect(loose, `owner_rows`, c.rows)
	}
}

func count(t testing.TB, s *Store, from string) (rows int) {
	t.Helper()
	must(t, s.db.Read.QueryRow(`SELECT count(*) FROM `+from).Scan(&rows))
	return rows
}

func TestALinksMinutesStayLooseUntilAPeriodHasTooMany(t *testing.T) {
	s := open(t)
	expect := func(when string, loose, minutes int) {
		t.Helper()
		must(t, s.Maintain(t.Context(), clicks.Horizon{}))
		if gotLoose, gotMinutes := count(t, s, `loose`), count(t, s, `buckets WHERE width = 1`); gotLoose != loose || gotMinutes != minutes {
			t.Errorf("%s: %d loose rows and %d minute buckets, want %d and %d", when, gotLoose, gotMinutes, loose, minutes)
		}
	}
	click := func(at int) store.Row {
		return store.Row{Key: link.Key{Code: "a"}, Tally: clicks.Tally{Start: epoch + clicks.Minute(at), Clicks: 1}}
	}
	rows := []store.Row{click(-1), click(0)}
	for minute := range s.looseRows {
		rows = append(rows, click(minute))
	}
	add(t, s, rows...)
	expect("at the limit", s.looseRows+1, 0)
	add(t, s, click(s.looseRows))
	expect("past it", 1, s.looseRows+1)
}

// A newer build must find its dimension in all of a bucket's shares or in none: a part would be scaled up to the total.
func TestARollUpDropsANewerBuildsDimensionWhole(t *testing.T) {
	s := open(t)
	s.limits = tierAll
	row := store.Row{Key: link.Key{Code: "a"}, Tally: clicks.Tally{Start: epoch, Clicks: 5}}
	newerDetails, newerShares := storetest.OtherBuild(dimension.Count+1, 5)
	for step, asNewer := range []string{`UPDATE buckets SET details = ?1, shares = ?2`, `UPDATE pending SET details = ?1 WHERE ?2 NOT NULL`} {
		must(t, s.Append(t.Context(), 0, store.Progress{Step: uint64(step + 1)}, []store.Row{row}))
		if step == 0 {
			must(t, s.rollUp(t.Context()))
		}
		_, err := s.db.Write.Exec(asNewer, newerDetails, newerShares)
		must(t, err)
	}
	must(t, s.rollUp(t.Context()))

	var details, shares []byte
	must(t, s.db.Read.QueryRow(`SELECT details, shares FROM buckets WHERE width = 1`).Scan(&details, &shares))
	wantDetails, wantShares := storetest.OtherBuild(dimension.Count, 10)
	unpacked, err := blob.Unpack(details)
	must(t, err)
	shares, err = blob.UnpackShares(shares)
	must(t, err)
	if !bytes.Equal(blob.EncodeDetails(unpacked), wantDetails) || !bytes.Equal(shares, wantShares) {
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
