package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/testing/rig"
)

const (
	// noAnswer stands for the status of a request that failed or timed out.
	noAnswer      = 0
	rightPassword = "open-sesame"
)

func statusName(status int) string {
	if status == noAnswer {
		return "no answer"
	}
	return strconv.Itoa(status)
}

// pooledClient keeps its connections, and leaves time limits to each call's context.
func pooledClient(system *rig.System, key string) *client.Client {
	c := system.Client(key)
	c.HTTP.Timeout = 0
	c.HTTP.Transport = &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 2 * time.Second, DisableCompression: true}
	return c
}

// discardAnswer makes an API call without decoding the answer, which would cost as much CPU as the server spends on it.
func discardAnswer(ctx context.Context, c *client.Client, method, path string, body []byte) (status int, size int64) {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return noAnswer, 0
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return noAnswer, 0
	}
	defer func() { _ = response.Body.Close() }()
	size, err = io.Copy(io.Discard, response.Body)
	if err != nil {
		return noAnswer, size
	}
	return response.StatusCode, size
}

// visitorPool makes visits, each from a new address.
type visitorPool struct {
	baseURL     string
	client      *fasthttp.HostClient
	lastVisitor atomic.Int64
}

func newVisitorPool(system *rig.System, firstVisitor int64) *visitorPool {
	pool := &visitorPool{baseURL: system.VisitorURL, client: &fasthttp.HostClient{
		Addr: strings.TrimPrefix(system.VisitorURL, "http://"), Name: rig.BrowserAgent,
		MaxConns: 1024, MaxIdleConnDuration: 2 * time.Second, MaxIdemponentCallAttempts: 1,
	}}
	pool.lastVisitor.Store(firstVisitor)
	return pool
}

// visit follows a link, or submits its form if there is a password, and returns the status.
func (p *visitorPool) visit(code, password string) int {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(p.baseURL + "/" + code)
	request.Header.Set("X-Forwarded-For", addressOf(int(p.lastVisitor.Add(1))))
	if password != "" {
		request.Header.SetMethod(http.MethodPost)
		request.Header.SetContentType("application/x-www-form-urlencoded")
		request.SetBodyString("password=" + password)
	}
	if err := p.client.DoTimeout(request, response, callPatience); err != nil {
		return noAnswer
	}
	return response.StatusCode()
}

// statusCounts counts answers by their status.
type statusCounts map[int]int

func (c statusCounts) String() string {
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%s × %s", grouped(c[status]), statusName(status)))
	}
	return strings.Join(parts, ", ")
}

// only reports whether there were answers, and each had one of the statuses.
func (c statusCounts) only(statuses ...int) bool {
	for status := range c {
		if !slices.Contains(statuses, status) {
			return false
		}
	}
	return len(c) > 0
}

// callers is a number of senders who each make one call at a time.
type callers struct {
	count int
	// every is the least time from the start of one sender's call to its next.
	every time.Duration
	// staggered spreads the senders' first calls over that time.
	staggered bool
}

// repeat starts calls for length, and waits for the last ones. send returns a status.
func (c callers) repeat(ctx context.Context, length time.Duration, send func() int) statusCounts {
	start := time.Now()
	var mu sync.Mutex
	counts := statusCounts{}
	var sending sync.WaitGroup
	for sender := range c.count {
		sending.Go(func() {
			next := start
			if c.staggered {
				next = start.Add(c.every * time.Duration(sender) / time.Duration(c.count))
			}
			for max(next.Sub(start), time.Since(start)) < length {
				if !retry.Pause(ctx, time.Until(next)) {
					return
				}
				next = time.Now().Add(c.every)
				status := send()
				mu.Lock()
				counts[status]++
				mu.Unlock()
			}
		})
	}
	sending.Wait()
	return counts
}
