//go:build servers

package chstore

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/link"
)

// BenchmarkLastingBytes weighs what is kept for ever of a million clicks, each by a new visitor. They fall
// over 16 days on 100 owners' 10,000 links, by Zipf's law: 100 clicks a link, as the capacity plan has it.
func BenchmarkLastingBytes(b *testing.B) {
	const clicksPerQuarter, days, links = 650, 16, 10_000
	const total = clicksPerQuarter * days * 96
	ctx := b.Context()
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s, err := Open(chtest.DSN(b), 0)
	must(err)
	defer s.Close()
	_, err = s.Migrate(ctx)
	must(err)
	random := rand.New(rand.NewPCG(1, 2))
	popular := rand.NewZipf(random, 1.01, 1, links-1)
	for day := range clicks.Minute(days) {
		var rows []store.Row
		for start := at + day*clicks.Day; start < at+(day+1)*clicks.Day; start += clicks.Quarter {
			visitors := map[uint64][]uint64{}
			for range clicksPerQuarter {
				n := popular.Uint64()
				visitors[n] = append(visitors[n], random.Uint64())
			}
			for n, seen := range visitors {
				rows = append(rows, store.Row{
					Key: link.Key{Code: fmt.Sprintf("%011x", (n+1)*0x9e3779b97f4a7c15>>20)}, Owner: fmt.Sprint("owner", n%100),
					Tally: clicks.Tally{Start: start, Clicks: uint64(len(seen)), Visitors: storetest.Sketch(seen...)},
				})
			}
		}
		must(s.Append(ctx, 0, store.Progress{Step: uint64(day + 1)}, rows))
	}
	weigh := func(name, table string) {
		var bytes uint64
		must(s.exec(ctx, `OPTIMIZE TABLE db.`+table+` FINAL`, nil))
		must(s.get(ctx, `SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = {database:String} AND table = {table:String}`,
			params{"database": s.database, "table": table}, &bytes))
		b.ReportMetric(float64(bytes)/total, name+"-B/click")
	}
	const end = at + days*clicks.Day
	must(s.Maintain(ctx, clicks.Horizon{Minutes: end, Detail: end}))
	weigh("links", ofLinks.table)
	weigh("owners", ofOwners.table)

	// The baseline is the first release's table, with the same rows.
	released := bucketsTable
	released.name = "released_buckets"
	must(s.exec(ctx, s.create(released), nil))
	must(s.exec(ctx, `INSERT INTO db.released_buckets SELECT * EXCEPT owner FROM db.buckets`, nil))
	weigh("released", released.name)

	must(s.Maintain(ctx, clicks.Horizon{Minutes: end, Detail: end, FineVisitors: end}))
	weigh("coarsened-links", ofLinks.table)
	weigh("coarsened-owners", ofOwners.table)
	b.ReportMetric(0, "ns/op")
}
