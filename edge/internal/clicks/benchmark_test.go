package clicks

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit"
)

// BenchmarkCounting gives the whole cost of a click, from Record to an encoded batch, at 50,000 clicks a second.
func BenchmarkCounting(b *testing.B) {
	const clicksInFlush = 25_000
	for _, links := range []int{1, 100_000} {
		b.Run(fmt.Sprint(links, " links"), func(b *testing.B) {
			r := New(Config{Publish: func(context.Context, string, []byte) error { return nil }, Logger: testkit.Logger(b)})
			keys := make([]link.Key, links)
			for i := range keys {
				keys[i].Code = fmt.Sprintf("code%07d", i)
			}
			zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 1, uint64(links-1))
			visited := make([]link.Key, 8*clicksInFlush)
			for i := range visited {
				visited[i] = keys[zipf.Uint64()]
			}
			for i := 0; b.Loop(); i++ {
				address := netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)})
				r.Record(0, &Click{Link: visited[i%len(visited)], At: time.Unix(60, 0), Address: address, Agent: firefox})
				if len(r.wake) > 0 {
					<-r.wake
					r.drain()
				}
				if i%clicksInFlush == 0 {
					r.flush()
					for len(r.outbox.waiting) > 0 {
						r.outbox.discard(<-r.outbox.waiting)
					}
				}
			}
		})
	}
}
