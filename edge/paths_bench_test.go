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

func BenchmarkScan(b *testing.B) {
	for _, c := range [][2]string{
		{"one segment", "/a%[1]d"},
		{"shared prefixes", "/wp/admin/a/b/c/d/e/%[1]d"},
		{"distinct prefixes", "/a%[1]d/b/c/d/e/f/g/h"},
	} {
		b.Run(c[0], func(b *testing.B) {
			serve := start(b).distinct(c[1], 404)
			for b.Loop() {
				serve()
			}
		})
	}
}
