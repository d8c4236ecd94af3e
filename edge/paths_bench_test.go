package edge

import (
	"fmt"
	"testing"

	"github.com/valyala/fasthttp"
)

// distinct gives a function that has the handler answer a new path each time. The pattern's %[1]d counts up.
func (f *fixture) distinct(pattern string, status int) func() {
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(new(fasthttp.Request), nil, nil)
	n := 0
	return func() {
		n++
		ctx.Request.Header.SetRequestURI(fmt.Sprintf(pattern, n))
		ctx.Response.Reset()
		f.edge.handler.serve(ctx)
		f.must(equals("status", ctx.Response.StatusCode(), status))
	}
}

// BenchmarkScan's baseline is "one segment": a path of the same length, with no prefix to look up.
func BenchmarkScan(b *testing.B) {
	for _, c := range [][2]string{
		{"one segment", "/a%[1]d-b-c-d-e-f-g-h"},
		{"shared prefixes", "/a/b/c/d/e/f/g/h%[1]d"},
		{"distinct prefixes", "/a%[1]d/b/c/d/e/f/g/h"},
	} {
		b.Run(c[0], func(b *testing.B) {
			f := start(b)
			f.stored("menu", anywhere)
			f.change(forwarding("docs", anywhere))
			serve := f.distinct(c[1], 404)
			b.ReportAllocs()
			for b.Loop() {
				serve()
			}
			b.ReportMetric(float64(f.store.reads.Load())/float64(b.N), "reads/op")
		})
	}
}
