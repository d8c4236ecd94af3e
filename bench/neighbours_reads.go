package main

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

func heavyHistory(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	path := fmt.Sprintf("/v1/links/%s/history?limit=%d", heavyCode, heavyVersions)
	return func(ctx context.Context) excessOutcome {
		var mu sync.Mutex
		var largest int64
		answers := callers{count: 6, every: time.Second}.repeat(ctx, t.length, func() int {
			status, size := discardAnswer(ctx, o.api, http.MethodGet, path, nil)
			mu.Lock()
			defer mu.Unlock()
			largest = max(largest, size)
			return status
		})
		return excessOutcome{got: fmt.Sprintf("%s, of up to %s", answers, humanize.IBytes(uint64(largest))), right: t.served(answers, http.StatusOK)}
	}, nil
}

// abandonedStats spreads its calls over the turn, and hangs up on each after half a second.
func abandonedStats(_ context.Context, o *firstOwner, t turn) (excessRun, error) {
	return func(ctx context.Context) excessOutcome {
		answers := callers{count: 60, every: t.length, staggered: true}.repeat(ctx, t.length, func() int {
			ctx, hangUp := context.WithTimeout(ctx, 500*time.Millisecond)
			defer hangUp()
			status, _ := discardAnswer(ctx, o.api, http.MethodGet, "/v1/stats", nil)
			return status
		})
		return excessOutcome{got: answers.String(), right: t.served(answers, noAnswer, http.StatusOK)}
	}, nil
}
