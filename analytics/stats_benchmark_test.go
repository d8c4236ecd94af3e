//go:build servers

package analytics_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/axiomhq/hyperloglog"

	"waypost/analytics"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// The clicks of these benchmarks are written straight to the store, in one minute of every quarter of an hour.
const (
	historyDays    = 29
	quartersPerDay = int(clicks.Day / clicks.Quarter)
	allQuarters    = historyDays * quartersPerDay
)

var zones = map[string]string{"utc": "UTC", "newyork": "America/New_York", "kathmandu": "Asia/Kathmandu"}

var filters = map[string]map[string]string{
	"onefilter":      {"country": "AK"},
	"twofilters":     {"country": "AK", "device": "desktop"},
	"referrerfilter": {"referrer": "site3.example"},
	"commonfilter":   {"device": "mobile"},
}

// history writes 29 days of clicks, each with one of 100,000 combinations of values.
type history struct {
	*system
	db     store.Store
	random *rand.Rand
	kinds  []clicks.Values
}

func newHistory(b *testing.B, s *system) *history {
	h := &history{system: s, db: analytics.OpenStore(b, s.store), random: rand.New(rand.NewPCG(3, 4)), kinds: make([]clicks.Values, 100_000)}
	for i := range h.kinds {
		h.kinds[i] = clicks.ValuesOf(dimensions(h.random), 0)
	}
	return h
}

// row has a new visitor for each click. Past 4,000 clicks, several share their values.
func (h *history) row(key link.Key, start clicks.Minute, count int) store.Row {
	details := make([]clicks.Detail, min(count, 4000))
	for i := range details {
		alike := (count + i) / len(details)
		details[i] = clicks.Detail{Values: h.kinds[h.random.IntN(len(h.kinds))], Weight: clicks.Weight{Kept: uint64(alike), Sum: float64(alike)}}
	}
	sketch := hyperloglog.New14()
	if count > 10_000 {
		sketch = hyperloglog.NewNoSparse()
	}
	for range count {
		sketch.InsertHash(h.random.Uint64())
	}
	visitors, err := sketch.MarshalBinary()
	h.must(err)
	return store.Row{
		Key: key, Owner: "ana", Tally: clicks.Tally{Start: start, Clicks: uint64(count), Visitors: visitors}, Details: clicks.Fold(details),
	}
}

// write stores the rows of each quarter unless a kept store has them, lets housekeeping finish, and starts the role.
func (h *history) write(rowsAt func(quarter int, start clicks.Minute) []store.Row) {
	if !isFilled(h) {
		h.fill(rowsAt)
		h.markFilled()
	}
	h.keepHouse()
	h.start()
}

func (h *history) fill(rowsAt func(quarter int, start clicks.Minute) []store.Row) {
	first := clicks.MinuteOf(time.Now()) - historyDays*clicks.Day
	for day := range historyDays {
		var rows []store.Row
		for quarter := day * quartersPerDay; quarter < (day+1)*quartersPerDay; quarter++ {
			rows = append(rows, rowsAt(quarter, first+clicks.Minute(quarter)*clicks.Quarter)...)
		}
		h.must(h.db.Append(h.Context(), 0, store.Progress{Step: uint64(day + 1)}, rows))
	}
}

func (h *history) keepHouse() {
	horizon := clicks.HorizonAt(time.Now().Add(-time.Hour), 90*24*time.Hour)
	// A call that returns at once had nothing left to do.
	for took := time.Hour; took > time.Second; {
		began := time.Now()
		h.must(h.db.Maintain(h.Context(), horizon))
		took = time.Since(began)
	}
	if digester, ok := h.db.(store.Digester); ok {
		h.must(digester.Digest(h.Context()))
	}
}

func (h *history) oneLink(total int) (written uint64) {
	each := (total + allQuarters - 1) / allQuarters
	h.write(func(_ int, start clicks.Minute) []store.Row { return []store.Row{h.row(link.KeyOf(menu), start, each)} })
	return uint64(each * allQuarters)
}

func (h *history) putLinks(count int) {
	const batch = 20_000
	for first := 0; first < count; first += batch {
		var events []*pb.LinkEvent
		for n := first; n < first+batch; n++ {
			events = append(events, storetest.Event(scrambled(n), n))
		}
		h.must(h.db.PutLinks(h.Context(), 0, eventlog.Place{}, events))
	}
}

// timeZones checks that each answer has all the clicks, and gives the last.
func (h *history) timeZones(b *testing.B, query *pb.StatsQuery, want uint64) *pb.Stats {
	stats := new(pb.Stats)
	for name, zone := range zones {
		query.Tz = zone
		reportMedian(b, h.system, name, rpc.Stats, query, stats)
		if stats.GetClicks() != want {
			b.Errorf("%s: %d clicks, want %d", zone, stats.GetClicks(), want)
		}
	}
	query.Tz = ""
	return stats
}

// timeFilters checks each answer against its value's row in the breakdown without that filter.
func (h *history) timeFilters(b *testing.B, query *pb.StatsQuery) {
	for name, filter := range filters {
		stats := new(pb.Stats)
		query.Filters = filter
		reportMedian(b, h.system, name, rpc.Stats, query, stats)
		if stats.GetClicks() == 0 {
			b.Errorf("%v matches nothing", filter)
		}
		if len(filter) > 1 {
			continue
		}
		whole := new(pb.Stats)
		query.Filters = nil
		h.must(h.call(rpc.Stats, query, whole))
		for _, breakdown := range whole.GetBreakdowns() {
			for _, row := range breakdown.GetRows() {
				if filter[breakdown.GetDimension()] == row.GetValue() && row.GetClicks() != stats.GetClicks() {
					b.Errorf("%v has %d clicks, and %d in the breakdown", filter, stats.GetClicks(), row.GetClicks())
				}
			}
		}
	}
}

// BenchmarkStats asks for 30 days of a link with a billion clicks.
func BenchmarkStats(b *testing.B) {
	byStoreAndSize(b, historyStores(), 1_000_000_000, func(b *testing.B, s *system, total int) {
		h := newHistory(b, s)
		h.timeZones(b, &pb.StatsQuery{Key: menu, Window: "30d"}, h.oneLink(total))
	})
}

// BenchmarkFilter filters 30 days of a link with 10 million clicks.
func BenchmarkFilter(b *testing.B) {
	byStoreAndSize(b, historyStores(), 10_000_000, func(b *testing.B, s *system, total int) {
		h := newHistory(b, s)
		h.oneLink(total)
		h.timeFilters(b, &pb.StatsQuery{Key: menu, Window: "30d"})
	})
}

// BenchmarkOwner asks for 30 days of an owner with a million links. Each is clicked once, and as many
// clicks again fall on them by Zipf's law.
func BenchmarkOwner(b *testing.B) {
	byStoreAndSize(b, historyStores(), 1_000_000, func(b *testing.B, s *system, links int) {
		h := newHistory(b, s)
		if !isFilled(b) {
			h.putLinks(links)
		}
		popular := rand.NewZipf(rand.New(rand.NewPCG(7, 8)), 1.01, 1, uint64(links-1))
		again := make([]int, links) // For each link's click, the link that gets one more.
		byLink := map[string]uint64{}
		for n := range again {
			again[n] = int(popular.Uint64())
			byLink[scrambled(n)]++
			byLink[scrambled(again[n])]++
		}
		h.write(func(quarter int, start clicks.Minute) (rows []store.Row) {
			counts := map[int]int{}
			for n := quarter; n < links; n += allQuarters {
				counts[n]++
				counts[again[n]]++
			}
			for n, count := range counts {
				rows = append(rows, h.row(link.Key{Code: scrambled(n)}, start, count))
			}
			return rows
		})
		query := &pb.StatsQuery{Among: &pb.LinkSelection{Owner: "ana"}, Window: "30d"}
		checkTopLinks(b, h.timeZones(b, query, uint64(2*links)).GetTopLinks(), byLink)
		h.timeFilters(b, query)
	})
}

// checkTopLinks wants exact counts, and no link left out that has more clicks than one that is named.
func checkTopLinks(b *testing.B, top []*pb.TopLink, byLink map[string]uint64) {
	if len(top) != store.TopLinks {
		b.Fatalf("%d top links", len(top))
	}
	for _, named := range top {
		code := named.GetKey().GetCode()
		if named.GetClicks() != byLink[code] {
			b.Errorf("%s has %d clicks, want %d", code, named.GetClicks(), byLink[code])
		}
		delete(byLink, code)
	}
	for code, count := range byLink {
		if count > top[len(top)-1].GetClicks() {
			b.Errorf("%s, with %d clicks, is not among the top links", code, count)
		}
	}
}
