//go:build servers

package chstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/access"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// awkward has every character that means something in a packed value.
const awkward = "a&os=iOS&+%41 '\\\xff"

// modelled is a store, and the rows that it should answer from.
type modelled struct {
	fixture
	random *rand.Rand
	events []*pb.LinkEvent
	rows   []store.Row
}

// newModelled has a link that is busy on every day, others that are not, and an empty catalogue.
func newModelled(t *testing.T, unmerged ...string) *modelled {
	m := &modelled{fixture: newFixture(t, unmerged...), random: rand.New(rand.NewPCG(1, 2))}
	m.digestLimits = digestLimits{day: 1, link: 40}
	for n, owner := range []string{"ana", "ana", "ana", "bo", "bo", "load" + access.LoadOwnerSuffix} {
		event := storetest.Event(fmt.Sprint("k", n), n)
		event.Owner = owner
		event.Key.Domain = []string{"", "b.example"}[n%2]
		event.Settings.Tags = []string{fmt.Sprint("t", n%3)}
		m.events = append(m.events, event)
	}
	return m
}

func (m *modelled) list() { m.must(m.PutLinks(m.Context(), 0, eventlog.Place{}, m.events)) }

func (m *modelled) key(n int) link.Key { return link.KeyOf(m.events[n].GetKey()) }

// draw makes rows for the days from at. Their weights are exact in binary, so the order of sums cannot matter.
func (m *modelled) draw(count int, days clicks.Minute) (rows []store.Row) {
	pick := func(values ...string) string { return values[m.random.IntN(len(values))] }
	for range count {
		n := m.random.IntN(len(m.events)) * m.random.IntN(2)
		values := clicks.ValuesOf(&pb.Dimensions{Country: pick("DE", "FR", ""), Device: pick("mobile", "desktop"), Os: pick("iOS", "iOS 2")}, 0)
		values[dimension.Referrer], values[dimension.UTMSource] = pick("direct", awkward), pick("mail", awkward)
		kept, sampled := 1+m.random.Uint64N(3), float64(m.random.IntN(2))
		rows = append(rows, store.Row{
			Key: m.key(n), Owner: m.events[n].GetOwner(), Tally: clicks.Tally{Start: at + clicks.Minute(m.random.IntN(int(days*clicks.Day)))},
			Details: []clicks.Detail{{Values: values, Weight: clicks.Weight{Kept: kept, Sum: float64(kept) + sampled/2, Variance: sampled * 0.75}}},
		})
	}
	return rows
}

func (m *modelled) add(rows []store.Row) {
	m.Helper()
	progress, err := m.ClickProgress(m.Context(), 0)
	m.must(err)
	m.must(m.Append(m.Context(), 0, store.Progress{Step: progress.Step + 1}, rows))
	m.rows = append(m.rows, rows...)
}

func (m *modelled) selects(query *store.Query, row *store.Row) bool {
	among := query.Among
	if among == nil {
		return row.Key == query.Key
	}
	n := slices.IndexFunc(m.events, func(event *pb.LinkEvent) bool { return link.KeyOf(event.GetKey()) == row.Key })
	owner := m.events[n].GetOwner()
	return (among.Owner == owner || among.Owner == "" && owner != "load"+access.LoadOwnerSuffix) &&
		(among.Domain == nil || *among.Domain == row.Key.Domain) &&
		(among.Term == "" || among.Term == store.TagTerm(m.events[n].GetSettings().GetTags()[0]))
}

func (m *modelled) expected(query *store.Query) *store.Summary {
	want := &store.Summary{Matches: map[clicks.Minute]clicks.Weight{}}
	for i := range m.rows {
		row, detail := &m.rows[i], &m.rows[i].Details[0]
		if !m.selects(query, row) || !clicks.Within(query.Detail, row.Start) {
			continue
		}
		want.All = want.All.Plus(detail.Weight)
		if !query.Filter.Matches(&detail.Values) {
			continue
		}
		want.Shares.AddDetail(detail)
		bucket := bucketStart(query.Detail, row.Start)
		want.Matches[bucket] = want.Matches[bucket].Plus(detail.Weight)
		if query.Among != nil {
			want.Credit(row.Key, detail.Weight.Sum)
		}
	}
	return want
}

func (m *modelled) answers(when string, query store.Query) {
	m.Helper()
	got, err := m.Read(m.Context(), query, func(clicks.Tally) error { return nil })
	m.must(err)
	want := m.expected(&query)
	if got.All != want.All || !maps.Equal(got.Matches, want.Matches) || !maps.Equal(got.ByLink, want.ByLink) ||
		!reflect.DeepEqual(got.Shares, want.Shares) {
		m.Errorf("%s, %v or %+v, %q, %v:\n got %+v\nwant %+v", when, query.Key, query.Among, query.Filter, query.Detail, got, want)
	}
}

var (
	modelFilters = []clicks.Filter{
		{dimension.OS: "iOS"},
		{dimension.Country: "DE"},
		{dimension.Referrer: awkward},
		{dimension.UTMSource: awkward, dimension.Device: "mobile"},
		{dimension.Device: "mobile", dimension.OS: "iOS"},
	}
	modelRanges = [][]clicks.Span{
		clicks.Cover(at, at+clicks.Day, at+2*clicks.Day, at+3*clicks.Day),
		clicks.Cover(at+307, at+clicks.Day, at+2*clicks.Day+611),
		clicks.Cover(at-345, at+clicks.Day-345, at+2*clicks.Day-345, at+3*clicks.Day),
		clicks.Cover(at, at+16*clicks.Day),
	}
)

// agrees asks about each kind of scope, with a filter and a range taken at random.
func (m *modelled) agrees(when string) {
	m.Helper()
	for _, query := range []store.Query{
		{Key: m.key(0)},
		{Key: m.key(1)},
		{Among: &store.Selection{}},
		{Among: &store.Selection{Owner: "ana"}},
		{Among: &store.Selection{Domain: new("b.example")}},
		{Among: &store.Selection{Owner: "ana", Term: store.TagTerm("t0")}},
	} {
		query.Filter = modelFilters[m.random.IntN(len(modelFilters))]
		query.Detail = modelRanges[m.random.IntN(len(modelRanges))]
		m.answers(when, query)
	}
}

// hasDigests checks how many days a query would read from digests, and how many digests have rows.
func (m *modelled) hasDigests(when string, read, stored int) {
	m.Helper()
	plan := m.plan(store.Query{Among: &store.Selection{}})
	var ids uint64
	m.must(m.get(m.Context(), `SELECT uniqExact(id) FROM db.digest_rows`, nil, &ids))
	if len(plan.digests) != read || int(ids) != stored {
		m.Errorf("%s: %d digests are read and %d stored, want %d and %d", when, len(plan.digests), ids, read, stored)
	}
}

func (m *modelled) plan(query store.Query) *filterPlan {
	m.Helper()
	query.Detail = modelRanges[0]
	plan, err := (&reading{Store: m.Store, query: &query}).planFilter(m.Context(), nil)
	m.must(err)
	return plan
}

func (m *modelled) forget(key link.Key) {
	m.rows = slices.DeleteFunc(m.rows, func(row store.Row) bool { return row.Key == key })
}

func TestDigestsChangeNoAnswer(t *testing.T) {
	m := newModelled(t, "details")
	m.list()
	rows := m.draw(400, 3)
	m.must(m.insertGroup(t.Context(), 0, 1, rows)) // and again, as after a crash
	m.add(rows)
	m.agrees("before")
	m.must(m.Digest(t.Context()))
	m.hasDigests("after", 3, 3)
	if busy, quiet := m.plan(store.Query{Key: m.key(0)}), m.plan(store.Query{Key: m.key(5)}); len(busy.digests) != 3 || len(quiet.digests) != 0 {
		t.Errorf("a busy link reads %d digests and a quiet one %d, want 3 and 0", len(busy.digests), len(quiet.digests))
	}
	m.agrees("after")
	for _, filter := range modelFilters {
		for _, spans := range modelRanges[1:3] {
			m.answers("after", store.Query{Among: &store.Selection{Owner: "ana"}, Filter: filter, Detail: spans})
		}
	}

	m.add(m.draw(20, 1))
	m.hasDigests("after late clicks", 2, 3)
	m.answers("after late clicks", store.Query{Among: &store.Selection{}, Filter: modelFilters[0], Detail: modelRanges[0]})
	m.must(m.Digest(t.Context()))
	m.hasDigests("after a second digest", 3, 3)
	m.agrees("after a second digest")
}

func TestADigestWaitsForAnUnfinishedStep(t *testing.T) {
	m := newModelled(t)
	m.list()
	m.add(m.draw(100, 2))
	m.must(m.insertGroup(t.Context(), 0, 2, m.draw(20, 1)))
	m.must(m.Digest(t.Context()))
	m.hasDigests("with an unfinished step", 1, 1)
	m.must(m.Abandon(t.Context(), 0, 2))
	m.must(m.Digest(t.Context()))
	m.hasDigests("after it is abandoned", 2, 2)
	m.answers("after it is abandoned", store.Query{Key: m.key(0), Filter: modelFilters[0], Detail: modelRanges[0]})
}

func TestAnOpenDayIsDigestedAsItGrows(t *testing.T) {
	m := newModelled(t, "details")
	m.list()
	// Tomorrow stays open however long the test takes.
	open := clicks.MinuteOf(time.Now()).Floor(clicks.Day) + clicks.Day
	draw := func(count int) []store.Row {
		rows := m.draw(count, 1)
		for i := range rows {
			rows[i].Start += open - at
		}
		return rows
	}
	expect := func(when string, digested uint64) {
		t.Helper()
		for _, query := range []store.Query{{Key: m.key(0)}, {Among: &store.Selection{Owner: "ana"}}} {
			query.Filter, query.Detail = modelFilters[0], clicks.Cover(open-clicks.Day, open+611, open+clicks.Day)
			m.answers(when, query)
		}
		current, err := (&filterPlan{reading: &reading{Store: m.Store, query: &store.Query{Among: &store.Selection{}}}}).usableDigests(t.Context())
		if got := current[dayOf(open)].rows; err != nil || got != digested {
			t.Errorf("%s: the digest has %d rows, want %d; %v", when, got, digested, err)
		}
	}
	m.add(draw(100))
	unfinished := draw(30)
	m.must(m.insertGroup(t.Context(), 0, 2, unfinished))
	m.must(m.Digest(t.Context()))
	m.must(m.mark(t.Context(), 0, counted, "", store.Progress{Step: 2}))
	m.rows = append(m.rows, unfinished...)
	m.must(m.Digest(t.Context()))
	expect("after a few more clicks", 100)
	m.add(draw(20))
	m.must(m.Digest(t.Context()))
	expect("after half as many again", 150)

	m.must(m.exec(t.Context(), `SYSTEM START MERGES db.details`, nil))
	m.must(m.exec(t.Context(), `ALTER TABLE db.details DELETE WHERE code = 'k2'`, nil))
	m.forget(m.key(2))
	m.add(draw(20))
	m.must(m.exec(t.Context(), `OPTIMIZE TABLE db.details FINAL`, nil))
	expect("after an earlier build's erasure and a merge", 0)
}

func TestADayIsMutatingUntilEveryEarlierPartHasChanged(t *testing.T) {
	for parts, want := range map[[2]string]bool{
		{"7_1_4_1", "7_5_5_0"}:     false,
		{"7_1_4_1_6", "7_5_5_0"}:   true,
		{"7_1_4_1_9", "7_5_5_0_6"}: true,
		{"7_1_5_2_6", "7_8_8_0"}:   false,
	} {
		states := map[uint32]dayState{}
		err := errors.Join(addPart(states, parts[0], 1), addPart(states, parts[1], 1))
		if got := states[7].mutating(); err != nil || got != want {
			t.Errorf("%v: got %t, %v", parts, got, err)
		}
	}
}

func TestADigestCanBeCutShortOrMadeTwice(t *testing.T) {
	m := newModelled(t)
	m.list()
	m.add(m.draw(150, 1))
	query := store.Query{Among: &store.Selection{}, Filter: modelFilters[0], Detail: modelRanges[1]}
	paused, err := m.beginDigest(t.Context(), dayOf(at))
	m.must(err)
	m.must(m.exec(t.Context(), paused.insertFirstShape(), paused.params()))
	m.hasDigests("cut short", 0, 1)
	m.answers("cut short", query)

	// Rivals may drop each other's rows, and so fail.
	var rivals sync.WaitGroup
	for range 2 {
		rivals.Go(func() { _ = m.Digest(t.Context()) })
	}
	for range 3 {
		m.answers("during two digests", query)
	}
	rivals.Wait()
	m.must(m.Digest(t.Context()))
	m.hasDigests("after two digests", 1, 1)

	// The first wakes as the newest, when its first rows are long gone.
	paused.id += 1 << 40
	for _, statement := range []string{insertOtherShapes(), listDigest} {
		m.must(m.exec(t.Context(), statement, paused.params()))
	}
	m.answers("after a paused digest woke", query)
}

func TestAQueryNoticesThatItsDigestWasDropped(t *testing.T) {
	m := newModelled(t)
	m.add(m.draw(20, 1))
	m.must(m.Digest(t.Context()))
	plan := m.plan(store.Query{Among: &store.Selection{}})
	m.must(m.dropDigests(t.Context(), []uint64{plan.digests[0].id}))
	if remain, err := plan.digestsRemain(t.Context()); remain || err != nil {
		t.Errorf("got %t, %v", remain, err)
	}
}

func TestErasureAndExpiryRemoveDigests(t *testing.T) {
	m := newModelled(t)
	m.list()
	m.add(m.draw(100, 1))
	later := slices.DeleteFunc(m.draw(100, 1), func(row store.Row) bool { return row.Key == m.key(0) || row.Key == m.key(2) })
	for i := range later {
		later[i].Start += clicks.Day
	}
	m.add(later)
	m.must(m.Digest(t.Context()))
	m.must(m.Erase(t.Context(), m.key(0).Domain, []string{m.key(0).Code}))
	m.forget(m.key(0))
	m.hasDigests("after an erasure", 1, 1)
	owner := store.Query{Among: &store.Selection{Owner: "ana"}, Filter: modelFilters[0], Detail: modelRanges[0]}
	m.answers("after an erasure", owner)

	// An earlier build knows only the table details. As many rows come late as it erases.
	m.must(m.Digest(t.Context()))
	m.must(m.exec(t.Context(), `ALTER TABLE db.details DELETE WHERE code = 'k2'`, nil))
	before := len(m.rows)
	m.forget(m.key(2))
	m.add(m.draw(before-len(m.rows), 1))
	m.answers("after an earlier build's erasure", owner)
	m.must(m.Digest(t.Context()))
	m.hasDigests("after an earlier build's erasure", 2, 2)

	m.must(m.Maintain(t.Context(), clicks.Horizon{Detail: at + clicks.Day}))
	m.hasDigests("after an expiry", 1, 1)
}

// Seeds and earlier builds store no owner, and a restore fills the catalogue after the clicks.
func TestDigestsTakeMissingOwnersFromTheCatalogue(t *testing.T) {
	m := newModelled(t)
	ownerless := m.draw(150, 2)
	for i := range ownerless {
		ownerless[i].Owner = ""
	}
	m.add(ownerless)
	m.add(m.draw(100, 2))
	m.must(m.Digest(t.Context()))
	m.answers("without a catalogue", store.Query{Key: m.key(0), Filter: modelFilters[0], Detail: modelRanges[0]})
	everyone := store.Query{Among: &store.Selection{}}
	first := m.plan(everyone)
	m.must(m.Digest(t.Context()))
	if again := m.plan(everyone); !first.digestsByListing || !reflect.DeepEqual(first.digests, again.digests) {
		t.Errorf("without a catalogue, digests %+v became %+v", first.digests, again.digests)
	}
	m.list()
	m.agrees("with a new catalogue")
	m.must(m.Digest(t.Context()))
	m.hasDigests("after a second digest", 2, 2)
	if m.plan(everyone).digestsByListing {
		t.Error("a selection still needs the listing")
	}
	m.agrees("after a second digest")
}

func TestAFilterReturnsABoundedNumberOfValues(t *testing.T) {
	m := newModelled(t)
	row := m.draw(1, 1)[0]
	common := row.Details[0]
	for i := range 2 * filteredValues {
		rare := clicks.Detail{Values: common.Values, Weight: clicks.Weight{Kept: 1, Sum: 1}}
		rare.Values[dimension.UTMContent] = fmt.Sprint(i)
		row.Details = append(row.Details, rare)
	}
	m.add([]store.Row{row})
	for _, prepare := range []func(context.Context) error{m.Ping, m.Digest} {
		m.must(prepare(t.Context()))
		query := store.Query{Key: row.Key, Filter: clicks.Filter{dimension.Region: "0"}, Detail: modelRanges[0]}
		got, err := m.Read(t.Context(), query, func(clicks.Tally) error { return nil })
		m.must(err)
		var total clicks.Weight
		for _, weight := range got.Shares[dimension.UTMContent] {
			total = total.Plus(weight)
		}
		values, sources := len(got.Shares[dimension.UTMContent]), len(got.Shares[dimension.UTMSource])
		if total != got.All || values != filteredValues+1 || sources != 1 {
			t.Errorf("%d values hold %v of %v, beside %d sources", values, total, got.All, sources)
		}
	}
}
