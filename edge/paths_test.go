package edge

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/policy"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func forwarding(code, longURL string) *pb.LinkEvent {
	event := testmesh.Alias(code, longURL)
	event.Settings.ForwardPath = true
	return event
}

func TestAnExactCodeWinsAndThenTheLongestPrefix(t *testing.T) {
	t.Parallel()
	f := start(t)
	docs := forwarding("Docs", anywhere+"docs?v=2#top")
	docs.Settings.Utm = &pb.Utm{Source: "go"}
	docs.Settings.Rules = []*pb.Rule{{Systems: []string{"iOS"}, LongUrl: anywhere + "ios/"}}
	f.change(docs)
	f.change(forwarding("docs/api/v1", anywhere+"v1"))
	f.change(testmesh.Alias("docs/api", anywhere+"exact"))
	extra := testmesh.Alias("manual", "")
	extra.Settings, extra.SameAs = nil, docs.GetKey()
	f.change(extra)
	const query = "?v=2&utm_source=go"
	for range 3 { // Loaded, seen before, and cached.
		f.expect("/docs/a/b%2fc?x=1", 302, anywhere+"docs/a/b%2fc"+query+"&x=1#top", chrome)
		f.expect("/v1/r/DOCS/+/c++", 302, anywhere+"docs/+/c++"+query+"#top", chrome)
		f.expect("/manual/caf%E9/", 302, anywhere+"docs/caf%E9/"+query+"#top", chrome)
		f.expect("/docs/a", 302, anywhere+"ios/a?utm_source=go", iPhone)
		f.expect("/docs/api", 302, anywhere+"exact", chrome)
		f.expect("/docs/api/v2", 302, anywhere+"docs/api/v2"+query+"#top", chrome)
		f.expect("/docs/api/v1/a/b/c", 302, anywhere+"v1/a/b/c", chrome)
		f.expect("/docs/%2e%2e/admin", 404, "", chrome)
		f.expect("/docs%2Fa", 404, "", chrome)
	}
	f.expectCounts(21, 0, 2)
}

func TestNoPrefixCapturesCertificateChallenges(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.change(forwarding(".well-known", anywhere))
	f.expect("/.well-known/acme-challenge/token", 404, "")
}

func TestChangesReachPathsBeneathALink(t *testing.T) {
	t.Parallel()
	f := start(t)
	expect := func(status int, location string) {
		t.Helper()
		for range 3 {
			f.expect("/docs/a/b", status, location)
		}
	}
	expect(404, "")
	docs := f.change(forwarding("docs", anywhere))
	expect(302, anywhere+"a/b")
	edit := func(change func(*pb.LinkEvent)) { docs = f.change(testmesh.Next(docs, change)) }
	edit(func(e *pb.LinkEvent) { e.Settings.ForwardPath = false })
	expect(404, "")
	edit(func(e *pb.LinkEvent) { e.Settings.ForwardPath, e.Settings.Confirm = true, true })
	expect(200, "")
	f.must(equals("after the button", f.do("POST", "/docs/a/b", "Content-Length: 0").header.Get("Location"), anywhere+"a/b"))
	edit(func(e *pb.LinkEvent) {
		e.Settings.ExpiresAt, e.Settings.FallbackUrl = timestamppb.New(time.Unix(1, 0)), anywhere+"over"
	})
	expect(302, anywhere+"over")
	edit(func(e *pb.LinkEvent) { e.Deleted = true })
	expect(410, "")
	f.change(forwarding("docs/a", anywhere+"longer"))
	expect(302, anywhere+"longer/b")
	f.change(testmesh.Alias("docs/a/b", anywhere+"exact"))
	expect(302, anywhere+"exact")
}

func TestAScanOfManySegmentsCostsWhatOneSegmentDoes(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.change(forwarding("docs", anywhere))
	f.stored("menu", anywhere)
	f.expect("/menu", 302, anywhere)
	cost := func(path string) [2]float64 {
		reads, loads := f.store.reads.Load(), f.metric("waypost_edge_loads_total")
		f.expect(path, 404, "")
		f.expect(path, 404, "")
		return [2]float64{float64(f.store.reads.Load() - reads), f.metric("waypost_edge_loads_total") - loads}
	}
	want := cost("/unknown")
	for _, path := range []string{"/a/b/c/d/e", "/a/b/c/d/f", "/menu/a/b/c"} {
		f.must(equals("reads and loads for "+path, cost(path), want))
	}
}

func TestAnUnknownPathFindsEveryKindOfPrefix(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.store.put(t, forwarding("Docs/é", anywhere))
	f.expect("/docs/E%CC%81/a", 302, anywhere+"a")

	f.store.put(t, forwarding("unsure", anywhere))
	f.store.hasAnyFails.Store(true)
	f.expect("/unsure/a", 302, anywhere+"a")
	f.store.hasAnyFails.Store(false)

	f.expect("/extra/a", 404, "")
	extra := testmesh.Alias("extra", "")
	extra.Settings, extra.SameAs = nil, &pb.LinkKey{Code: "unsure"}
	f.change(extra)
	f.expect("/extra/a", 302, anywhere+"a")

	plain := f.change(testmesh.Alias("plain", anywhere))
	f.expect("/plain", 302, anywhere)
	f.expect("/plain/a", 404, "")
	f.change(testmesh.Next(plain, func(e *pb.LinkEvent) { e.Settings.ForwardPath = true }))
	f.expect("/plain/a", 302, anywhere+"a")

	f.store.afterHasAny.Store(new(func() { f.change(forwarding("late", anywhere)) }))
	f.expect("/late/a", 302, anywhere+"a")
}

func TestAFailedLookupOfAPrefixIsNo404(t *testing.T) {
	t.Parallel()
	f := start(t)
	tooNew := forwarding("docs", anywhere)
	tooNew.MinReader = 1000
	f.change(tooNew)
	f.change(testmesh.Alias("docs/exact", anywhere))
	for range 2 {
		f.expect("/docs/a", 503, "")
		f.expect("/DOCS/exact", 302, anywhere)
	}
}

func TestAnAliasInAnotherCaseTakesNoVisitsFromAGeneratedCode(t *testing.T) {
	t.Parallel()
	f := start(t)
	generated := forwarding("aB1", anywhere)
	generated.CodeKind, generated.ClaimedAt = pb.CodeKind_CODE_KIND_EXACT, timestamppb.New(time.Now().Add(-time.Hour))
	f.change(generated)
	other := forwarding("ab1/login", "https://other.example/")
	other.Owner = "bob"
	f.change(other)
	f.expect("/aB1/login", 302, anywhere+"login")
	f.expect("/aB1/login/a", 302, anywhere+"login/a")
	f.expect("/ab1/login/a", 302, "https://other.example/a")
}

func TestBlocklistsHoldForTheExtraPath(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(file, []byte("https://example.org/bad/page\n||example.org/worse^\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	lists, err := policy.New(policy.Config{Blocklists: []string{file}}, testkit.Logger(t))
	if err != nil {
		t.Fatal(err)
	}
	f := start(t, func(c *Config) { c.Lists = lists })
	f.change(forwarding("docs", anywhere))
	f.expect("/docs/bad/page", 410, "")
	f.expect("/docs/%77orse/%zz", 410, "")
	f.expect("/docs/bad", 302, anywhere+"bad")

	home := &distantHome{left: 1}
	f.edge.handler.gates.uses.send = home.send
	once := forwarding("once", anywhere)
	once.Settings.MaxClicks = 1
	f.change(once)
	f.expect("/once/bad/page", 410, "", chrome)
	f.expect("/once/good", 302, anywhere+"good", chrome)
	f.expect("/once/good", 410, "", chrome)
}

func TestDistinctExtraPathsAreNoScanAndStayUncached(t *testing.T) {
	t.Parallel()
	f := start(t, func(c *Config) { c.MissRate = 0.1 })
	f.change(forwarding("docs", anywhere))
	for i := range 50 {
		f.expect(fmt.Sprintf("/docs/%d/a", i), 302, fmt.Sprintf("%s%d/a", anywhere, i))
	}
	for _, code := range []string{"docs/49", "docs/49/a"} {
		_, cached, _ := f.edge.handler.links.Peek("", []byte(code), time.Now())
		f.must(equals(code+" is cached", cached, false))
	}
	f.expect("/docs/49/a", 302, anywhere+"49/a")
	_, cached, confirmed := f.edge.handler.links.Peek("", []byte("docs/49/a"), time.Now())
	f.must(equals("cached and confirmed after a second visit", [2]bool{cached, confirmed}, [2]bool{true, false}))
	f.store.down.Store(true)
	f.expect("/docs/49/a", 302, anywhere+"49/a")
	f.expect("/docs/new", 503, "")
}

func BenchmarkExtraPath(b *testing.B) {
	for _, c := range [][2]string{{"repeated", "/docs/a/b?n=%d"}, {"distinct", "/docs/a/%d"}} {
		b.Run(c[0], func(b *testing.B) {
			f := start(b)
			f.change(forwarding("docs", anywhere))
			serve := f.distinct(c[1], 302)
			for b.Loop() {
				serve()
			}
		})
	}
}
