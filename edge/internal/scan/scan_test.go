package scan

import (
	"fmt"
	"net/netip"
	"testing"
	"time"
)

// allowed misses from each address in turn, and counts the lookups that were let through.
func allowed(g *Guard, now time.Time, tries int, address func(i int) string) (count int) {
	for i := range tries {
		if client, verdict := g.Admit(netip.MustParseAddr(address(i)), now); verdict == Allow {
			g.Missed(client, now)
			count++
		}
	}
	return count
}

func noASN(netip.Addr) uint32 { return 0 }

func TestAllowances(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		address func(int) string
		asn     func(netip.Addr) uint32
		want    int
	}{
		"one address":    {func(int) string { return "192.0.2.1" }, noASN, 20},
		"one /64":        {func(i int) string { return fmt.Sprintf("2001:db8::%x", i) }, noASN, 20},
		"separate /64s":  {func(i int) string { return fmt.Sprintf("2001:db8:0:%x::1", i) }, noASN, 1000},
		"all in one ASN": {func(i int) string { return fmt.Sprintf("2001:db8:0:%x::1", i) }, func(netip.Addr) uint32 { return 7 }, 200},
	} {
		// A client can share its slot with the network, and then takes a little of that allowance.
		if got := allowed(New(1, c.asn), now, 1000, c.address); got > c.want || got < c.want-c.want/10 {
			t.Errorf("%s: %d lookups, want %d", name, got, c.want)
		}
	}
}

func TestAnAllowanceComesBackWithTime(t *testing.T) {
	g, now, one := New(1, noASN), time.Now(), func(int) string { return "192.0.2.1" }
	allowed(g, now, 100, one)
	if got := allowed(g, now.Add(5*time.Second), 100, one); got != 5 {
		t.Fatalf("%d lookups after 5 s", got)
	}
}

func TestManyScannersShareOneBudgetAndLeaveRoomForOthers(t *testing.T) {
	g, now := New(1, noASN), time.Now()
	if got := allowed(g, now, 10_000, func(i int) string { return fmt.Sprintf("2001:db8:0:%x::1", i%500) }); got > 500+suspectLookups {
		t.Errorf("%d lookups", got)
	}
	if got := allowed(g, now, 100, func(i int) string { return fmt.Sprint("192.0.2.", i) }); got < 95 {
		t.Errorf("%d of 100 newcomers got through", got)
	}
}
