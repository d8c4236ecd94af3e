package sqlitestore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// BenchmarkLoneClick gives the bytes by which a click that is alone in its link's minute grows the file.
// The clicks span 32 days. "new" is before anything has expired, and "settled" once the minutes have.
func BenchmarkLoneClick(b *testing.B) {
	const days, total = 32, 23_040
	for _, shape := range []struct {
		name                       string
		clicksOfLink, linksOfOwner int
	}{
		{"once/one-owner", 1, total}, {"once/own-owners", 1, 1},
		{"daily/one-owner", days, total}, {"daily/own-owners", days, 1},
		{"hourly/one-owner", 24 * days, total}, {"hourly/own-owners", 24 * days, 1},
	} {
		b.Run(shape.name, func(b *testing.B) {
			s, random := open(b), rand.New(rand.NewPCG(1, 2))
			period := days * clicks.Day / clicks.Minute(shape.clicksOfLink)
			var events []*pb.LinkEvent
			var rows []store.Row
			for n := range total / shape.clicksOfLink {
				event := storetest.Event(fmt.Sprintf("%07x", random.Uint32()>>4), n)
				event.Owner = fmt.Sprint("owner", n/shape.linksOfOwner)
				events = append(events, event)
				for at := epoch; at < epoch+days*clicks.Day; at += period {
					rows = append(rows, loneClick(random, event, at+clicks.Minute(random.Int64N(int64(period)))))
				}
			}
			must(b, s.PutLinks(b.Context(), 0, eventlog.Place{}, events))
			before := usedBytes(b, s)
			slices.SortFunc(rows, func(a, b store.Row) int { return int(a.Start - b.Start) })
			for some := range slices.Chunk(rows, total/days) {
				add(b, s, some...)
				must(b, s.Maintain(b.Context(), clicks.Horizon{}))
			}
			b.ReportMetric((usedBytes(b, s)-before)/total, "new-B/click")
			must(b, s.Maintain(b.Context(), clicks.Horizon{Minutes: epoch + days*clicks.Day}))
			b.ReportMetric((usedBytes(b, s)-before)/total, "settled-B/click")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// epoch begins a bucket of every tier.
const epoch = 20_000 * clicks.Day

func loneClick(random *rand.Rand, event *pb.LinkEvent, at clicks.Minute) store.Row {
	values := clicks.ValuesOf(&pb.Dimensions{
		Country: []string{"DE", "US", "IN"}[random.IntN(3)], Referrer: fmt.Sprint("site", random.IntN(100), ".example"),
		Device: "mobile", Browser: "Chrome", Os: "Android", Trigger: "link",
	}, 1)
	for id, value := range values {
		if value == clicks.Unknown {
			values[id] = dimension.Table[id].Absent
		}
	}
	return store.Row{
		Key: link.KeyOf(event.GetKey()), Owner: event.GetOwner(),
		Tally:   clicks.Tally{Start: at, Clicks: 1, Visitors: storetest.Sketch(random.Uint64())},
		Details: []clicks.Detail{{Values: values, Weight: clicks.Weight{Kept: 1, Sum: 1}}},
	}
}

func usedBytes(t testing.TB, s *Store) (used float64) {
	must(t, s.db.Read.QueryRow(`SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&used))
	return used
}

// add appends rows as the next group.
func add(t testing.TB, s *Store, rows ...store.Row) {
	t.Helper()
	progress, err := s.ClickProgress(t.Context(), 0)
	must(t, err)
	must(t, s.Append(t.Context(), 0, store.Progress{Step: progress.Step + 1}, rows))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
