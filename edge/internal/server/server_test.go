package server

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/valyala/fasthttp"

	"waypost/edge/internal/page"
	"waypost/internal/testing/testkit"
)

func TestPanicIsAnswered(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, func(ctx context.Context) error {
		return Run(ctx, Config{
			Listener: listener, Logger: testkit.Logger(t),
			Refuse: func(request *fasthttp.RequestCtx, p *page.Page) { p.Write(request) },
			Handler: func(request *fasthttp.RequestCtx) {
				request.Response.Header.Set("Location", "/half-done")
				panic("on purpose")
			},
		})
	})
	for range 2 {
		response, err := http.Get("http://" + listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusInternalServerError || response.Header.Get("Location") != "" {
			t.Errorf("%s %v", response.Status, response.Header)
		}
	}
}
