//go:build servers

package chstore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dsn := chtest.DSN(t)
		return func() (store.Store, error) {
			s, err := Open(dsn, 0)
			if err == nil {
				_, err = s.Migrate(t.Context())
			}
			return s, err
		}
	})
}

const at = 20_000 * clicks.Day

var (
	menu = link.Key{Code: "menu"}
	one  = []store.Row{{
		Key: menu, Owner: "ana", Tally: clicks.Tally{Start: at, Clicks: 1},
		Details: []clicks.Detail{{Values: clicks.ValuesOf(nil, 0), Weight: clicks.Weight{Kept: 1, Sum: 1}}},
	}}
)

type fixture struct {
	*testing.T
	*Store
}

// newFixture stops the merges of the named tables, which would hide the duplicates that reads must cope with.
func newFixture(t *testing.T, unmerged ...string) fixture {
	s, err := Open(chtest.DSN(t), 0)
	f := fixture{t, s}
	f.must(err)
	t.Cleanup(func() { _ = s.Close() })
	_, err = s.Migrate(t.Context())
	f.must(err)
	for _, table := range unmerged {
		f.must(s.exec(t.Context(), "SYSTEM STOP MERGES db."+table, nil))
	}
	f.must(s.PutLinks(t.Context(), 0, eventlog.Place{}, []*pb.LinkEvent{storetest.Event("menu", 0)}))
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) step(step uint64) {
	f.Helper()
	f.must(f.Reserve(f.Context(), 0, step-1, step))
	f.must(f.Append(f.Context(), 0, store.Progress{Step: step, Place: eventlog.Place{Sequence: step}}, one))
}

// cutShort does a roll-up's writes, and sets none of its marks.
func (f fixture) cutShort(through uint64) {
	f.Helper()
	for _, into := range []*level{ofLinks, ofOwners} {
		_, err := f.rollUpSteps(f.Context(), into, 0, 0, through)
		f.must(err)
	}
}

// holds checks every figure that a click adds to.
func (f fixture) holds(want uint64, when string) {
	f.Helper()
	var got []uint64
	for _, width := range clicks.Tiers {
		for _, filter := range []clicks.Filter{{}, {dimension.Region: "0"}} {
			var total uint64
			spans := clicks.Cover(at, at+width)
			summary, err := f.Read(f.Context(), store.Query{Key: menu, Tallies: spans, Detail: spans, Filter: filter},
				func(tally clicks.Tally) error { total += tally.Clicks; return nil })
			f.must(err)
			got = append(got, total, summary.All.Kept, summary.Shares.Total().Kept)
		}
	}
	got = append(got, f.ownersFigures(clicks.Cover(at, at+clicks.Day))...)
	entries, err := f.List(f.Context(), store.Listing{Sort: store.MostClicks, Limit: 1})
	f.must(err)
	got = append(got, entries[0].Clicks, uint64(entries[0].Mark.Value))
	if slices.Min(got) != want || slices.Max(got) != want {
		f.Errorf("%s: got %v, want %d throughout", when, got, want)
	}
}

func TestRepeatedAndLateWritesDoubleNothing(t *testing.T) {
	f := newFixture(t, "marks", "pending", "buckets", "owner_buckets", "details")
	ctx := t.Context()
	f.must(f.Reserve(ctx, 0, 0, 1))
	f.must(f.insertGroup(ctx, 0, 1, one))
	f.step(1)
	f.holds(1, "after a crash between the rows and the progress")
	f.step(2)
	f.cutShort(2)
	f.step(3)
	f.holds(3, "after a roll-up that was cut short")
	f.must(f.rollUp(ctx))
	f.step(4)

	// Each write of a process that was paused at step 1.
	f.must(f.mark(ctx, 0, reserved, "beyond the window", store.Progress{Step: 1, Place: eventlog.Place{Sequence: 9}}))
	f.must(f.insertGroup(ctx, 0, 1, one))
	f.must(f.mark(ctx, 0, counted, "", store.Progress{Step: 1}))
	f.cutShort(1)
	f.must(f.insertBuckets(ctx, ofLinks, []bucket{{Part: store.Part{Key: menu, Width: 1, Tally: one[0].Tally, Step: 1}}}))
	f.must(f.mark(ctx, 0, rolled, "", store.Progress{Step: 1}))
	f.step(5)
	f.holds(5, "after a former holder woke")
	f.must(f.rollUp(ctx))
	f.holds(5, "after the next roll-up")
}

func TestOneRivalReservesEachStep(t *testing.T) {
	f := newFixture(t)
	for step := range uint64(10) {
		var rivals sync.WaitGroup
		results := make([]error, 6)
		for i := range results {
			rivals.Go(func() { results[i] = f.Reserve(t.Context(), 0, step, uint64(i+1)) })
		}
		rivals.Wait()
		winner := slices.Index(results, nil)
		for i, err := range results {
			if winner < 0 || i != winner && !errors.Is(err, store.ErrMoved) {
				t.Fatalf("step %d: %v", step, results)
			}
		}
		f.must(f.Append(t.Context(), 0, store.Progress{Step: step + 1, Place: eventlog.Place{Sequence: uint64(winner + 1)}}, nil))
	}
}

func TestAReservationOutlastsATokenWithoutItsRow(t *testing.T) {
	f := newFixture(t)
	f.must(f.mark(t.Context(), 1, rolling, "reserve-0-1-0", store.Progress{}))
	f.step(1)
	f.holds(1, "after the second token")
}

func TestARewindRemovesAnUnfinishedGroup(t *testing.T) {
	f := newFixture(t)
	f.step(1)
	f.must(f.Reserve(t.Context(), 0, 1, 2))
	f.must(f.insertGroup(t.Context(), 0, 2, one))
	f.must(f.Append(t.Context(), 0, store.Progress{Step: 2}, nil))
	f.holds(1, "after the rewind")
}

func TestARollUpSplitsALinkOnlyBetweenSteps(t *testing.T) {
	f := newFixture(t)
	rows := make([]store.Row, chunkRows*2/3)
	for i := range rows {
		rows[i] = store.Row{Key: menu, Tally: clicks.Tally{Start: at + clicks.Minute(i), Clicks: 1}}
	}
	for step := range uint64(3) {
		f.must(f.Append(t.Context(), 0, store.Progress{Step: step + 1}, rows))
	}
	f.must(f.rollUp(t.Context()))
	var least, most uint64
	f.must(f.get(t.Context(), `SELECT min(c), max(c) FROM (SELECT sum(clicks) AS c FROM db.buckets FINAL GROUP BY width)`, nil, &least, &most))
	if want := uint64(3 * len(rows)); least != want || most != want {
		t.Errorf("the tiers hold from %d to %d clicks, want %d", least, most, want)
	}
}

func TestAGroupOfSeveralBlocksCountsOnce(t *testing.T) {
	f := newFixture(t, "pending", "details")
	row := one[0]
	row.Clicks, row.Details = blockDetails, slices.Repeat(row.Details, blockDetails)
	rows := []store.Row{row, row, row}
	f.must(f.insertGroup(t.Context(), 0, 1, rows))
	f.must(f.Append(t.Context(), 0, store.Progress{Step: 1}, rows))
	f.holds(3*blockDetails, "after a repeat")
}

func TestMaintainDropsWhatHasExpired(t *testing.T) {
	f := newFixture(t)
	f.step(1)
	f.must(f.mark(t.Context(), 0, counted, "", store.Progress{Step: 64}))
	for _, c := range []struct {
		horizon clicks.Minute
		want    [4]uint64 // pending rows, buckets, those with shares, detail rows
	}{{at, [4]uint64{1, 7, 6, 1}}, {at + clicks.Day, [4]uint64{0, 6, 1, 0}}, {at + 16*clicks.Day, [4]uint64{0, 6, 0, 0}}} {
		f.must(f.Maintain(t.Context(), clicks.Horizon{Minutes: c.horizon, Detail: c.horizon}))
		var got [4]uint64
		f.must(f.get(t.Context(), `SELECT assumeNotNull((SELECT count() FROM db.pending)), count(), countIf(shares != ''),
			assumeNotNull((SELECT count() FROM db.details)) FROM db.buckets`, nil, &got[0], &got[1], &got[2], &got[3]))
		if got != c.want {
			t.Errorf("%d minutes on: got %v, want %v", c.horizon-at, got, c.want)
		}
	}
}

func TestListsPassAnyNumberOfSupersededRows(t *testing.T) {
	f := newFixture(t, "listing", "links")
	for version := range uint64(2 * spare) {
		events := []*pb.LinkEvent{storetest.Event("busy", 1)}
		for i := range 40 {
			events = append(events, storetest.Event(fmt.Sprint("gone", i), 2))
			events[i+1].Deleted = version == 2*spare-1
		}
		for _, event := range events {
			event.Version = version + 1
		}
		f.must(f.PutLinks(t.Context(), 0, eventlog.Place{}, events))
	}
	for sort := range orders {
		entries, err := f.List(t.Context(), store.Listing{Sort: sort, Limit: 3})
		if err != nil || len(entries) != 2 || entries[0].Link.GetVersion()+entries[1].Link.GetVersion() != 2*spare+1 {
			t.Errorf("%s: got %v, %v", sort, entries, err)
		}
	}
}

func TestANewerBuildsDimensionIsUnknownInThisBuildsRows(t *testing.T) {
	f := newFixture(t)
	f.step(1)
	f.must(f.addDimensionColumns(t.Context(), []string{"country", "newer"}))
	_, err := f.Migrate(t.Context())
	f.must(err)
	f.step(2)
	f.holds(2, "with a column that this build does not know")
	var unknown uint64
	f.must(f.get(t.Context(), `SELECT countIf(newer = 'unknown') FROM db.details FINAL`, nil, &unknown))
	if unknown != 2 {
		t.Errorf("the new column is unknown in %d rows, want 2", unknown)
	}
}

// The server has no Keeper, so it can only parse these.
func TestClusterStatementsParse(t *testing.T) {
	f := newFixture(t)
	cluster := &target{database: "waypost-r0", cluster: "main"}
	statements := []string{cluster.createDatabase(), cluster.create(facts), cluster.addDimensionColumn("newer")}
	for _, migration := range migrations {
		statements = append(statements, migration(cluster)...)
	}
	for _, statement := range statements {
		var parsed string
		f.must(f.get(t.Context(), `SELECT formatQuerySingleLine({statement:String})`, params{"statement": statement}, &parsed))
		if strings.HasPrefix(parsed, "CREATE") && !strings.Contains(parsed, "ON CLUSTER main") ||
			strings.HasPrefix(parsed, "CREATE TABLE") && !strings.Contains(parsed, "ENGINE = Replicated") {
			t.Errorf("not for the cluster: %s", parsed)
		}
	}
}

func TestRefreshSearch(t *testing.T) {
	f := newFixture(t)
	storetest.RefreshesSearch(t, f.Store, func() {
		f.must(f.exec(t.Context(), `ALTER TABLE db.listing UPDATE search = splitByChar(char(29), search)[1] WHERE true`, nil))
	})
	f.must(f.exec(t.Context(), `OPTIMIZE TABLE db.listing FINAL`, nil))
	var rows, refreshed uint64
	f.must(f.get(t.Context(), `SELECT count(), countIf(position(search, char(29)) > 0) FROM db.listing`, nil, &rows, &refreshed))
	if rows != 1103 || refreshed != 1101 {
		t.Errorf("a merge left %d rows, %d of them refreshed; want 1103 and 1101", rows, refreshed)
	}
}
