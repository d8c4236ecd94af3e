package main

import (
	"fmt"
	"net"
	"os"
	"regexp"

	"github.com/valyala/fasthttp"

	"waypost/internal/testing/rig"
)

const baselineFlag = "serve-baseline"

var baselineAddress = regexp.MustCompile(`(http://\S+)\n`)

// startBaseline runs this program again as the bare server, and returns its URL.
func startBaseline(cpus []int) (*rig.Process, string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", fmt.Errorf("find this program: %w", err)
	}
	process, err := rig.Command{Path: self, Args: []string{"-" + baselineFlag}, CPUs: cpus}.Start()
	if err != nil {
		return nil, "", err
	}
	address, err := process.AwaitOutput(baselineAddress)
	if err != nil {
		process.Kill()
		return nil, "", err
	}
	return process, address[1], nil
}

// serveBaseline does the least that a shortener on fasthttp could do.
func serveBaseline() error {
	listener, err := net.Listen("tcp", rig.AnyPort)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	destinations := map[string]string{"/" + hotCode: destination}
	server := &fasthttp.Server{NoDefaultServerHeader: true, NoDefaultContentType: true, Handler: func(ctx *fasthttp.RequestCtx) {
		location, found := destinations[string(ctx.RequestURI())]
		if !found {
			ctx.SetStatusCode(fasthttp.StatusNotFound)
			return
		}
		ctx.SetStatusCode(fasthttp.StatusFound)
		ctx.Response.Header.Set("Location", location)
		ctx.Response.Header.Set("Cache-Control", "no-store")
	}}
	return server.Serve(listener)
}
