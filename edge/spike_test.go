package edge

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

// neighbour is a second edge of the same region, with the smallest cache.
func (f *fixture) neighbour() *fixture {
	n := &fixture{t: f.t, region: f.region, store: &faultyStore{Store: f.store.Store}, metrics: prometheus.NewRegistry()}
	config := f.edge.config
	var err error
	config.Listener, err = net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	config.View, config.Control = f.region.NewState(f.t, n.store)
	config.Metrics, config.CacheBytes = n.metrics, 16<<10
	n.edge, err = New(config)
	f.must(err)
	testmesh.Follow(f.t, config.View, config.Control)
	testkit.Run(f.t, n.edge.Run)
	testkit.Eventually(f.t, n.edge.Ready)
	return n
}

func TestAHotLinkIsPinnedAtOtherEdgesAndStillChanges(t *testing.T) {
	f := start(t, func(c *Config) { c.HotRate = 2 })
	other, viral := f.neighbour(), f.stored("viral", anywhere)
	testkit.Eventually(t, func() error {
		f.expect("/viral", 302, anywhere)
		return equals("loads at the other edge", other.metric("waypost_edge_loads_total", "found"), 1)
	})
	listed := httptest.NewRecorder()
	other.edge.Operations().ServeHTTP(listed, httptest.NewRequest("GET", "/edge/hot", nil))
	if !strings.Contains(listed.Body.String(), `"code":"viral"`) {
		t.Errorf("operators see %s", listed.Body)
	}
	for i := range 100 {
		other.expect("/"+f.stored(fmt.Sprint("filler", i), anywhere).GetKey().GetCode(), 302, anywhere)
	}
	other.store.down.Store(true)
	other.expect("/filler0", 503, "")
	other.expect("/viral", 302, anywhere)

	edited := other.change(testmesh.Next(viral, func(e *pb.LinkEvent) { e.Settings.LongUrl = anywhere + "new" }))
	other.expect("/viral", 302, anywhere+"new")
	expired := other.change(testmesh.Next(edited, func(e *pb.LinkEvent) { e.Settings.ExpiresAt = timestamppb.Now() }))
	other.expect("/viral", 410, "")
	other.change(testmesh.Next(expired, func(e *pb.LinkEvent) { e.Settings.ExpiresAt = nil }))
	other.expect("/viral", 302, anywhere+"new")
	other.control(&pb.ControlEvent{Id: "1", Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: viral.GetKey()}}})
	other.expect("/viral", 410, "")
}

func TestAScannerIsLimitedButNotOnCachedLinks(t *testing.T) {
	f := start(t, func(c *Config) {
		c.MissRate, c.TrustedProxies = 0.01, []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	const scanner, other = "X-Forwarded-For: 2001:db8::1", "X-Forwarded-For: 203.0.113.9"
	f.stored("cached", anywhere)
	f.stored("cold", anywhere)
	f.expect("/cached", 302, anywhere, scanner)
	f.expect("/guess", 404, "", scanner)
	reads := f.store.reads.Load()
	for i := range 50 {
		if got := f.expect(fmt.Sprint("/guess", i), 429, "", fmt.Sprintf("X-Forwarded-For: 2001:db8::%x", i)); got.header.Get("Retry-After") == "" {
			t.Fatal("no Retry-After")
		}
	}
	f.must(equals("store reads", f.store.reads.Load(), reads))
	f.expect("/cached", 302, anywhere, scanner)
	f.expect("/cold", 302, anywhere, other)
}

func TestCacheLifetimesAreBounded(t *testing.T) {
	f := start(t)
	for i, c := range []struct {
		status, ttl uint32
		expiresIn   time.Duration
		low, high   int
	}{{301, 0, 0, 0, 0}, {308, 600, 0, 600, 600}, {307, 86400, time.Hour, 3000, 3599}} {
		event := testmesh.Alias(fmt.Sprint("a", i), anywhere)
		event.Settings.RedirectStatus, event.Settings.CacheTtlSeconds = c.status, c.ttl
		if c.expiresIn > 0 {
			event.Settings.ExpiresAt = timestamppb.New(time.Now().Add(c.expiresIn))
		}
		f.change(event)
		got, age := f.expect(fmt.Sprint("/a", i), int(c.status), anywhere).header.Get("Cache-Control"), 0
		if _, err := fmt.Sscanf(got, "public, max-age=%d", &age); err != nil && got != "no-store" || age < c.low || age > c.high {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	f.expectCounts(0, 3, 0)
}
