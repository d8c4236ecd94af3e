package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/testing/rig"
)

const (
	unknownCodes, distinctAgents = 10_000_000, 1_000_000
	floodScanners                = 4096
	floodConns, floodPipeline    = 20, 100
	maxFloodMiB                  = 256
)

func measureFloods(ctx context.Context, s *session) ([]row, error) {
	return s.withLoneEdge(ctx, 1, withoutAnalytics, func(e *loneEdge) (rows []row, err error) {
		for _, f := range []struct {
			what    string
			count   int
			request func(to []byte, i int) []byte
		}{
			{"10 million unknown codes", unknownCodes, func(to []byte, i int) []byte {
				// A tenth come from so many clients that none is limited, and each code is looked up.
				client := floodScanners + i%10
				if i%10 == 0 {
					client = i / 10 % floodScanners
				}
				return appendRequest(to, "no"+strconv.Itoa(i), client, "scanner", "")
			}},
			{"a million distinct user agents and referrers", distinctAgents, func(to []byte, i int) []byte {
				return appendRequest(to, e.codes[0], 2*floodScanners+i, fmt.Sprint(rig.BrowserAgent, " Build/", i), fmt.Sprintf("https://site%d.example/", i))
			}},
		} {
			peakResident := watchResident(ctx, e.Process)
			answers, err := flood(ctx, e.VisitorURL, f.count, f.request)
			mebibytes := peakResident() >> 20
			if err != nil {
				return rows, err
			}
			rows = append(rows, row{
				what: fmt.Sprintf("Peak memory through %s (%s)", f.what, answers), figure: fmt.Sprintf("%d MiB", mebibytes),
				target: fmt.Sprintf("< %d MiB", maxFloodMiB), met: mebibytes > 0 && mebibytes < maxFloodMiB,
			})
		}
		return rows, nil
	})
}

// watchResident samples a process's resident memory until stop is called, which returns the peak in bytes.
func watchResident(ctx context.Context, process *rig.Process) (stop func() int64) {
	ctx, cancel := context.WithCancel(ctx)
	var peak int64
	var watching sync.WaitGroup
	watching.Go(func() {
		for retry.Pause(ctx, 100*time.Millisecond) {
			usage, _ := process.Usage()
			peak = max(peak, usage.ResidentBytes)
		}
	})
	return func() int64 {
		cancel()
		watching.Wait()
		return peak
	}
}

// flood pipelines its requests, and sums up the answers by status.
func flood(ctx context.Context, baseURL string, count int, request func([]byte, int) []byte) (string, error) {
	var mu sync.Mutex
	statuses := map[int]uint64{}
	group, ctx := errgroup.WithContext(ctx)
	for lane := range floodConns {
		group.Go(func() error {
			conn, err := dialRaw(baseURL)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			var batch []byte
			for first := lane * floodPipeline; first < count && ctx.Err() == nil; first += floodConns * floodPipeline {
				batch = batch[:0]
				for i := range floodPipeline {
					batch = request(batch, first+i)
				}
				if _, err := conn.Write(batch); err != nil {
					return err
				}
				for range floodPipeline {
					status, err := conn.status()
					if err != nil {
						return err
					}
					mu.Lock()
					statuses[status]++
					mu.Unlock()
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		parts = append(parts, fmt.Sprintf("%s × %d", grouped(statuses[status]), status))
	}
	return strings.Join(parts, ", "), err
}
