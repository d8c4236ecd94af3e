package edge

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func TestDestinationGoesOutAsItCameIn(t *testing.T) {
	f := start(t)
	for i, destination := range []string{
		"https://example.org/?t=a%2Bb", "https://example.org/?red+blue", "https://example.org/?draft#top",
		"https://example.org/a%2Fb", "https://example.org/Go_(lang)", "https://example.org/web/2020/https://x.example/a",
		"https://example.org/#/join?m=ana%2Bx%40example.net", "https://example.org/" + strings.Repeat("a", 16000),
	} {
		code := "d" + string(rune('a'+i))
		f.stored(code, destination)
		f.expect("/v1/r/"+code, 302, destination)
		f.must(equals("Cache-Control", f.expect("/"+code, 302, destination).header.Get("Cache-Control"), "no-store"))
	}
}

func TestQueryIsForwarded(t *testing.T) {
	f := start(t)
	f.stored("draft", "https://example.org/?draft#top")
	f.stored("shop", "https://example.org/?utm_source=site&id=7")
	plain := f.stored("plain", anywhere)
	f.expect("/draft?a=1", 302, "https://example.org/?draft&a=1#top")
	f.expect("/plain?c=1&c=2&Sales%20Area=3", 302, anywhere+"?c=1&c=2&Sales%20Area=3")
	f.expect("/shop?utm_source=mail", 302, "https://example.org/?id=7&utm_source=mail")
	f.expect("/shop?id=8&x", 302, "https://example.org/?utm_source=site&id=7&x")
	f.change(testmesh.Next(plain, func(e *pb.LinkEvent) { e.Settings.DropQuery = true }))
	f.expect("/plain?a=1", 302, anywhere)
}

func TestSpellings(t *testing.T) {
	f := start(t)
	f.stored("Menu", anywhere+"menu")
	f.stored("menü", anywhere+"umlaut")
	f.stored("go_(lang)", anywhere+"go")
	for _, code := range []string{"aB1", "Ab1"} {
		exact := testmesh.Alias(code, anywhere+code)
		exact.CodeKind = pb.CodeKind_CODE_KIND_MINTED
		f.change(exact)
	}
	for range 2 { // From the store, then from the cache.
		for _, target := range []string{"/Menu", "/MENU", "/menu/", "/menu).", "/menu,", "/%4Denu", "/v1/r/menu/", "http://s.example/Menu"} {
			f.expect(target, 302, anywhere+"menu")
		}
		for _, target := range []string{"/menü", "/men%C3%BC", "/menu%CC%88", "/menu\u0308", "/MEN%c3%9c."} {
			f.expect(target, 302, anywhere+"umlaut")
		}
		f.expect("/go_(lang).", 302, anywhere+"go")
		f.expect("/aB1", 302, anywhere+"aB1")
		f.expect("/Ab1.", 302, anywhere+"Ab1")
		for _, target := range []string{"/ab1", "/x/../Menu", "/menu%00", "/%ff", "/%", "/...", "/v1/r/", "/" + strings.Repeat("m", 5000)} {
			f.expect(target, 404, "")
		}
	}
}

func TestChangesAreVisibleAtOnce(t *testing.T) {
	f := start(t)
	expectAll := func(status int, location string) {
		t.Helper()
		for _, target := range []string{"/Menü", "/MEN%C3%9C", "/menu%CC%88)."} {
			f.expect(target, status, location)
		}
	}
	expectAll(404, "")
	current := f.change(testmesh.Alias("Menü", anywhere+"1"))
	expectAll(302, anywhere+"1")

	// From here on the events alone must do it.
	loads, first := f.metric("waypost_edge_loads_total"), current
	edit := func(change func(*pb.LinkEvent)) { current = f.change(testmesh.Next(current, change)) }
	edit(func(e *pb.LinkEvent) { e.Settings.LongUrl = anywhere + "2" })
	expectAll(302, anywhere+"2")
	f.change(first)
	expectAll(302, anywhere+"2")
	edit(func(e *pb.LinkEvent) { e.Deleted = true })
	expectAll(410, "")
	edit(func(e *pb.LinkEvent) {
		e.Deleted, e.Settings.ExpiresAt = false, timestamppb.New(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))
	})
	expectAll(302, anywhere+"2")
	edit(func(e *pb.LinkEvent) { e.Settings.ExpiresAt = timestamppb.New(time.Now().Add(-time.Second)) })
	expectAll(410, "")

	f.control(&pb.ControlEvent{Id: "b1", Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: current.GetKey()}}})
	edit(func(e *pb.LinkEvent) { e.Settings.ExpiresAt = nil })
	expectAll(410, "")
	f.must(equals("loads", f.metric("waypost_edge_loads_total"), loads))
	f.expect("/menü!", 410, "")
	f.control(&pb.ControlEvent{Id: "u1", Change: &pb.ControlEvent_LinkUnblocked{
		LinkUnblocked: &pb.Unblock{Key: current.GetKey(), BlockIds: []string{"b1"}},
	}})
	expectAll(302, anywhere+"2")

	edit(func(e *pb.LinkEvent) { e.MinReader = link.ReaderVersion + 1 })
	expectAll(503, "")
}

func TestNewLinkTakesOverItsOwnSpelling(t *testing.T) {
	f := start(t)
	f.stored("wow", anywhere+"plain")
	f.expect("/wow!", 302, anywhere+"plain")
	f.change(testmesh.Alias("wow!", anywhere+"loud"))
	f.expect("/wow!", 302, anywhere+"loud")
	f.expect("/wow", 302, anywhere+"plain")
}

func TestRequestsThatAreNoVisit(t *testing.T) {
	f := start(t)
	f.expect("/", 200, "")
	f.must(equals("robots.txt", f.expect("/robots.txt", 200, "").body, robots))
	f.expect("/favicon.ico", 204, "")
	f.must(equals("PUT", f.do("PUT", "/menu", "Content-Length: 0").status, 405))
	f.must(equals("store reads", f.store.reads.Load(), 0))
	f.stored("menu", anywhere)
	got := f.do("POST", "/menu", "Content-Length: 0")
	f.must(equals("POST", got.status, 405))
	f.must(equals("Allow", got.header.Get("Allow"), "GET, HEAD"))
}

func TestPagesSuitTheClient(t *testing.T) {
	f := start(t)
	for accept, kind := range map[string]string{"text/html,*/*;q=0.8": "text/html", "*/*": "text/plain"} {
		got := f.expect("/%3Cscript%3E", 404, "", "Accept: "+accept)
		if !strings.HasPrefix(got.header.Get("Content-Type"), kind) || !strings.Contains(got.body, "does not exist") ||
			strings.Contains(got.body, "script") || got.header.Get("Cache-Control") != "no-store" {
			t.Errorf("Accept %s: %+v", accept, got)
		}
	}
}

func TestLargeHeads(t *testing.T) {
	f := start(t)
	f.stored("menu", anywhere)
	f.expect("/menu", 302, anywhere, "Cookie: a="+strings.Repeat("x", 15<<10))
	f.expect("/menu", 302, anywhere, "Cookie: a="+strings.Repeat("x", 31<<10))
	// The server closes with bytes unread, so a reset can overtake its answer.
	if got, err := f.dial().do("GET", "/menu", "Cookie: a="+strings.Repeat("x", 32<<10)); err == nil && !strings.Contains(got.body, "32 KiB") {
		t.Errorf("the refusal does not name the limit: %+v", got)
	}
	f.must(equals("refusals", f.metric("waypost_edge_responses_total", "431"), 1))
}
