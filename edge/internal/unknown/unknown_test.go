package unknown

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"waypost/edge/internal/scan"
	"waypost/internal/domain/link"
	"waypost/internal/logs/unknowncodes"
)

func address(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

// site is one edge's tally, with what it has saved.
type site struct {
	*tally
	saved unknowncodes.Counts
}

func newSite() *site { return &site{newTally(0, [32]byte{}), unknowncodes.Counts{}} }

func (s *site) ask(client int, codes ...string) {
	for _, code := range codes {
		s.add(visit{scan.ClientOf(address(client)), link.Key{Code: code}})
	}
}

func (s *site) save() {
	s.saved.Apply(s.unsaved)
	s.unsaved = noChange()
}

func (s *site) expect(t *testing.T, want map[string]int64) {
	t.Helper()
	s.save()
	got := map[string]int64{}
	for key, count := range s.saved {
		got[key.Code] = count.Visits
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %.500s, want %v", fmt.Sprint(got), want)
	}
}

// scanAround asks for random codes, while four people ask for a misprint.
func (s *site) scanAround(codes, addresses int) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range codes {
		s.ask(100+i%addresses, strconv.FormatUint(random.Uint64(), 36))
		if i%(codes/4) == codes/8 {
			s.ask(i/(codes/4), "sumer-sale")
		}
		if i%(codes/5) == 0 {
			s.save()
		}
	}
}

func TestAScanLeavesOnlyTheMisprint(t *testing.T) {
	s := newSite()
	s.scanAround(1_000_000, 1000)
	s.expect(t, map[string]int64{"sumer-sale": 4})
}

func TestAMisprintLeadsAScanThatNeverRepeatsAnAddress(t *testing.T) {
	s := newSite()
	const codes = 3 * maxUnsaved
	s.scanAround(codes, codes)
	if len(s.clients) > maxClients || len(s.unsaved.Added) > maxUnsaved {
		t.Errorf("it holds %d clients and %d codes", len(s.clients), len(s.unsaved.Added))
	}
	s.save()
	// The first visit looks like any of the scan's, and can be lost.
	if best := s.saved.Ranked()[0]; best.Code != "sumer-sale" || s.saved[best].Visits < 3 {
		t.Errorf("%v leads with %d visits", best, s.saved[best].Visits)
	}
}

func TestWordListsDoNotCount(t *testing.T) {
	s := newSite()
	for client := range 3 {
		s.ask(client, "backup")
	}
	for _, word := range strings.Fields("admin login backup old test new shop") {
		for scanner := range 20 {
			s.ask(100+scanner, word)
		}
		s.save()
	}
	for scanner := range 20 {
		s.ask(200+scanner, "admin", ".env", "login")
		s.ask(300+scanner, "wp-admin/")
		s.ask(400+scanner, "blog/Setup.PHP")
	}
	s.expect(t, map[string]int64{"backup": 3})
}

func TestAnAddressCountsOnce(t *testing.T) {
	s := newSite()
	for range 10_000 {
		s.ask(1, "again")
	}
	s.ask(1, "AGAIN", "again.")
	s.expect(t, map[string]int64{"again": 1})
	if s.saved[link.Key{Code: "again"}].Crowded() {
		t.Error("one address passes for a crowd")
	}
}

func TestOnlyAliasesAreCounted(t *testing.T) {
	s := newSite()
	codes := []string{"Menü", "menu\u0308).", "menü+", "a b", "v1/links", "<b>", "\xff", "a\nb", strings.Repeat("a", 129), "shop/👩‍💻"}
	for client, code := range codes {
		s.ask(client, code)
	}
	// What a browser asks for by itself does not make its user a scanner.
	s.ask(99, "apple-touch-icon.png", "apple-touch-icon-precomposed.png", ".well-known/passkey-endpoints", "sw.js", "manifest.json", "sitemap.xml", "menü")
	s.expect(t, map[string]int64{"menü": 4, "shop/👩‍💻": 1})
}

func TestAFullFilterStartsAfresh(t *testing.T) {
	f := new(filter)
	f.add(1)
	f.added = filterCapacity
	f.add(1 << 20)
	if f.has(1) || !f.has(1<<20) {
		t.Errorf("it has the old hash: %t, the new one: %t", f.has(1), f.has(1<<20))
	}
}

func TestSaving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var failure error
		calls := 0
		saved := map[unknowncodes.Day]int64{}
		counter := New(Config{Logger: slog.New(slog.DiscardHandler), Save: func(_ context.Context, day unknowncodes.Day, change unknowncodes.Change) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			calls++
			if failure == nil {
				saved[day] += change.Added[link.Key{Code: "typo"}].Visits
			}
			return 0, failure
		}})
		ctx, stop := context.WithCancel(t.Context())
		go counter.Run(ctx)
		ask := func(client int) { counter.Note("", []byte("typo"), address(client), time.Now()) }
		failWith := func(err error) {
			mu.Lock()
			defer mu.Unlock()
			failure = err
		}
		expect := func(when string, wantCalls int, wantVisits int64) {
			t.Helper()
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			if visits := saved[unknowncodes.DayOf(time.Now())]; calls != wantCalls || visits != wantVisits {
				t.Errorf("%s: %d saves and %d visits, want %d and %d", when, calls, visits, wantCalls, wantVisits)
			}
		}

		ask(1)
		time.Sleep(time.Hour)
		expect("idle after one visit", 1, 1)

		failWith(errors.New("NATS is away"))
		ask(2)
		time.Sleep(2 * minPause)
		failWith(nil)
		time.Sleep(time.Hour)
		expect("after an outage", 3, 2)

		failWith(unknowncodes.ErrUnconfirmed)
		ask(3)
		time.Sleep(time.Hour)
		expect("after a write that may have happened", 4, 2)

		failWith(nil)
		time.Sleep(24 * time.Hour)
		ask(1)
		stop()
		expect("at a stop on the next day", 5, 1)
	})
}

func TestNoteNeverWaits(t *testing.T) {
	counter := New(Config{})
	for client := range 2 * queueLength {
		counter.Note("", []byte("typo"), address(client), time.Now())
	}
	if len(counter.queue) != queueLength {
		t.Errorf("%d visits are queued", len(counter.queue))
	}
}
