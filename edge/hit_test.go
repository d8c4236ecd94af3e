package edge

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"waypost/internal/testing/testkit"
)

// request gives a function that has the handler answer a request, and where the answer goes.
func (f *fixture) request(target string, headers ...string) (serve func(), response *fasthttp.Response) {
	var request fasthttp.Request
	head := strings.Join(append([]string{"GET " + target + " HTTP/1.1", "Host: s.example"}, headers...), "\r\n")
	f.must(request.Read(bufio.NewReader(strings.NewReader(head + "\r\n\r\n"))))
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(&request, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}, nil)
	return func() {
		ctx.Response.Reset()
		f.edge.handler.serve(ctx)
	}, &ctx.Response
}

// hit gives a function that has the handler answer a cached link, with counting on.
func (f *fixture) hit(target string, headers ...string) func() {
	serve, response := f.request(target, headers...)
	const published = "waypost_edge_clicks_published_total"
	before := f.metric(published)
	serve()
	f.must(equals("status", response.StatusCode(), 302))
	testkit.Eventually(f.t, func() error { return equals("the agent is known", f.metric(published) > before, true) })
	return serve
}

func BenchmarkHit(b *testing.B) {
	f := start(b)
	f.stored("spring-sale", "https://example.org/shop/spring?ref=newsletter")
	serve := f.hit("/spring-sale", chrome, "Accept: text/html", "Referer: https://news.example/item?id=1")
	b.ReportAllocs()
	for b.Loop() {
		serve()
	}
	f.expectCounts(uint64(b.N)+1, 0, 1)
}

func BenchmarkCachedNotFound(b *testing.B) {
	f := start(b)
	serve, response := f.request("/sumer-sale", chrome, "Accept: text/html")
	b.ReportAllocs()
	for b.Loop() {
		serve()
	}
	f.must(equals("status", response.StatusCode(), 404))
}
