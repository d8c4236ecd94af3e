//go:build servers

package analytics_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/axiomhq/hyperloglog"
	"github.com/nats-io/nuid"
	"google.golang.org/protobuf/proto"

	"waypost/analytics"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/base/retry"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/rpc"
	pb "waypost/proto"
)

// byStoreAndSize runs a benchmark at a tenth of its size and in full. Each sets up its
// data and takes its own samples, so run them with -benchtime 1x.
func byStoreAndSize(b *testing.B, stores map[string]storeMaker, full int, run func(b *testing.B, s *system, size int)) {
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		b.Run(name, func(b *testing.B) {
			unlimited := func(b *testing.B) *system {
				s := newLogsWith(b, stores[name](b), sameSecret(b))
				s.budgets = budget.New(map[string]float64{budget.ReadTime.Name: float64(time.Minute)})
				return s
			}
			b.Run("tenth", func(b *testing.B) { run(b, unlimited(b), full/10) })
			b.Run("full", func(b *testing.B) { run(b, unlimited(b), full) })
		})
	}
}

// reportMedian asks the role over NATS, as the console does.
func reportMedian(b *testing.B, s *system, name, subject string, query, answer proto.Message) {
	took := make([]time.Duration, 15)
	for i := range took {
		began := time.Now()
		s.must(s.call(subject, query, answer))
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, name+"-median-ms")
	b.ReportMetric(0, "ns/op")
}

// scrambled is the nth code, in no order, as minted codes are.
func scrambled(n int) string { return fmt.Sprintf("%011x", uint64(n+1)*0x9e3779b97f4a7c15>>20) }

// dimensions have long tails: 200 countries, 1,000 referrers and 50 campaigns.
func dimensions(random *rand.Rand) *pb.Dimensions {
	skewed := func(n int) int { return random.IntN(1 + random.IntN(1+random.IntN(n))) }
	country := skewed(200)
	return &pb.Dimensions{
		Country: string([]byte{'A' + byte(country/26), 'A' + byte(country%26)}), Referrer: fmt.Sprint("site", skewed(1000), ".example"),
		Device: []string{"mobile", "desktop", "tablet"}[skewed(3)], Os: []string{"Android", "iOS", "Windows", "macOS"}[skewed(4)],
		Browser: []string{"Chrome", "Safari", "Firefox", "Edge"}[skewed(4)], UtmCampaign: fmt.Sprint("campaign", skewed(50)), Trigger: "link",
	}
}

func newVisitors(random *rand.Rand, count int) []byte {
	sketch := hyperloglog.New14()
	for range count {
		sketch.InsertHash(random.Uint64())
	}
	encoded, _ := sketch.MarshalBinary() // fails only on a zero Sketch
	return encoded
}

// BenchmarkIngest times the role on a backlog of 4 million detail rows over 10 owners' 1,000 links,
// until they are counted and then until they are rolled up as well.
func BenchmarkIngest(b *testing.B) {
	const links, linksInBatch, rowsOfLink = 1000, 100, 40
	byStoreAndSize(b, stores, 4_000_000, func(b *testing.B, s *system, rows int) {
		random, now := rand.New(rand.NewPCG(1, 2)), int64(clicks.MinuteOf(time.Now()))
		batches := rows / (linksInBatch * rowsOfLink)
		for n := range batches {
			batch := &pb.ClickBatch{BootId: 1, Counter: uint64(n + 1)}
			for i := range linksInBatch {
				key := &pb.LinkKey{Code: scrambled((n*linksInBatch + i) % links)}
				owner := fmt.Sprint("owner", i%10)
				batch.Tallies = append(batch.Tallies, &pb.Tally{Key: key, Owner: owner, Minute: now, Clicks: rowsOfLink, Visitors: newVisitors(random, rowsOfLink)})
				for range rowsOfLink {
					batch.Details = append(batch.Details, &pb.Detail{Key: key, Owner: owner, Minute: now, Kept: 1, Weight: 1, Dimensions: dimensions(random)})
				}
			}
			s.must(eventlog.PublishClicks(b.Context(), s.mesh.Local, nuid.Next(), s.encode(batch)))
		}
		db := analytics.OpenStore(b, s.store)
		began := time.Now()
		s.launch()
		ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
		defer cancel()
		for s.Ready() != nil && retry.Pause(ctx, 5*time.Millisecond) {
			continue
		}
		s.must(s.Ready())
		b.ReportMetric(float64(rows)/time.Since(began).Seconds(), "counted-rows/s")
		s.stop()
		s.must(db.Maintain(b.Context(), clicks.Horizon{}))
		b.ReportMetric(float64(rows)/time.Since(began).Seconds(), "rolled-up-rows/s")
		b.ReportMetric(0, "ns/op")
		s.start()
		stats := new(pb.Stats)
		s.must(s.call(rpc.Stats, &pb.StatsQuery{Key: &pb.LinkKey{Code: scrambled(0)}}, stats))
		if stats.GetClicks() != uint64(rows/links) {
			b.Errorf("a link has %d clicks, want %d", stats.GetClicks(), rows/links)
		}
	})
}

// BenchmarkList asks for first pages among 1 million links, written straight to the
// store. One owner has half of them, and a tenth have clicks.
func BenchmarkList(b *testing.B) {
	const batch = 20_000
	words := []string{"spring", "summer", "launch", "report", "webinar", "coupon", "guide", "event", "survey", "careers"}
	byStoreAndSize(b, stores, 1_000_000, func(b *testing.B, s *system, links int) {
		random, now, db := rand.New(rand.NewPCG(5, 6)), clicks.MinuteOf(time.Now()), analytics.OpenStore(b, s.store)
		for first := 0; first < links; first += batch {
			var events []*pb.LinkEvent
			var rows []store.Row
			for n := first; n < first+batch; n++ {
				event, word := storetest.Event(scrambled(n), n), words[random.IntN(len(words))]
				if n%2 == 1 {
					event.Owner = fmt.Sprint("owner", n/2%1000)
				}
				event.Settings = &pb.LinkSettings{
					LongUrl: fmt.Sprintf("https://site%d.example/%s/item-%d", random.IntN(5000), word, n),
					Title:   word + " " + words[random.IntN(len(words))], Tags: []string{fmt.Sprint("tag", random.IntN(100))},
				}
				events = append(events, event)
				if random.IntN(10) == 0 {
					rows = append(rows, store.Row{Key: link.KeyOf(event.GetKey()), Owner: event.GetOwner(), Tally: clicks.Tally{Start: now, Clicks: 1 + random.Uint64N(1000)}})
				}
			}
			s.must(db.PutLinks(b.Context(), 0, eventlog.Place{}, events))
			s.must(db.Append(b.Context(), 0, store.Progress{Step: uint64(first/batch + 1)}, rows))
		}
		s.must(db.Maintain(b.Context(), clicks.Horizon{}))
		s.start()
		for name, c := range map[string]struct {
			query *pb.ListQuery
			links int
		}{
			"newest":      {&pb.ListQuery{Owner: "ana"}, 50},
			"smallowner":  {&pb.ListQuery{Owner: "owner7"}, 50},
			"updated":     {&pb.ListQuery{Owner: "ana", Sort: "updated"}, 50},
			"clicks":      {&pb.ListQuery{Owner: "ana", Sort: "clicks"}, 50},
			"tag":         {&pb.ListQuery{Owner: "ana", Tag: "tag7"}, 50},
			"commonwords": {&pb.ListQuery{Owner: "ana", Search: "spring coupon"}, 50},
			"rareword":    {&pb.ListQuery{Owner: "ana", Search: scrambled(1000)}, 1},
			"absentword":  {&pb.ListQuery{Owner: "ana", Search: "zeppelin"}, 0},
		} {
			page := new(pb.LinkPage)
			reportMedian(b, s, name, rpc.List, c.query, page)
			if len(page.GetLinks()) != c.links {
				b.Errorf("%s: %d links, want %d", name, len(page.GetLinks()), c.links)
			}
		}
	})
}
