package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	soakRate    = 2000
	soakLinks   = 100_000
	soakSamples = 240
	maxGrowth   = 1.1
)

var soakGauges = []struct {
	what, metric string
	unit         float64
}{
	{"Resident memory in MiB", "process_resident_memory_bytes", 1 << 20},
	{"Go's heap goal in MiB, which is twice what is live", "go_memstats_next_gc_bytes", 1 << 20},
	{"Goroutines", "go_goroutines", 1},
	{"File descriptors", "process_open_fds", 1},
}

// measureSoak looks for leaks in the embedded default, which has every role and NATS in one process.
func measureSoak(ctx context.Context, s *session) (rows []row, err error) {
	system, err := s.serve(rig.Options{Args: []string{"--trusted-proxies", "loopback"}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	progress("  its profiles are at %s/debug/pprof/", system.OpsURL)
	// SQLite's page caches, up to 64 MiB, would otherwise still be filling at the end.
	if _, err := system.Admin().Import(ctx, importRows(soakLinks), func(api.ImportLine) {}); err != nil {
		return nil, err
	}
	samples := make([][]float64, len(soakGauges))
	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithTimeout(ctx, s.soak)
	defer stop()
	group.Go(func() error {
		report, err := runLoad(ctx, system, system, "mixed", soakRate, s.soak)
		if err == nil {
			rows = []row{{what: "Requests, with no error and exact totals", figure: grouped(report.Requests)}}
		}
		return err
	})
	group.Go(func() error {
		for retry.Pause(running, time.Second) {
			if err := ownersRound(ctx, system); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for retry.Pause(running, s.soak/soakSamples) {
			metrics, err := system.Metrics(ctx)
			for i, gauge := range soakGauges {
				value, missing := metrics.Sum(gauge.metric)
				if err := errors.Join(err, missing); err != nil {
					return err
				}
				samples[i] = append(samples[i], value/gauge.unit)
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, gauge := range soakGauges {
		rows = append(rows, growthRow(gauge.what, samples[i]))
	}
	return rows, nil
}

// growthRow leaves out the first quarter, in which caches fill.
func growthRow(what string, samples []float64) row {
	var quarters [4]float64
	for i := range quarters {
		quarters[i] = median(samples[i*len(samples)/4 : (i+1)*len(samples)/4])
	}
	return row{
		what: what + ", by quarter: the last against the second", figure: fmt.Sprintf("%.0f", quarters),
		ratio: ratio(quarters[3], quarters[1]), target: fmt.Sprintf("≤ %.1f×", maxGrowth), met: quarters[3] <= maxGrowth*quarters[1],
	}
}

// ownersRound adds what the load lacks: an owner's API calls, and a live stream that its reader abandons.
func ownersRound(ctx context.Context, system *rig.System) error {
	admin := system.Admin()
	link, err := admin.Shorten(ctx, api.NewLink{LongURL: destination})
	if err != nil {
		return err
	}
	_, editErr := admin.Edit(ctx, link.Code, api.Edit{Title: new("Edited")})
	_, listErr := admin.List(ctx, client.Param("q", "edited"), client.Param("trend", "true"))
	_, historyErr := admin.History(ctx, link.Code)
	watching, abandon := context.WithTimeout(ctx, 100*time.Millisecond)
	defer abandon()
	err = admin.Watch(watching, "", func(api.Tick) error { return nil })
	if watching.Err() == nil {
		return errors.Join(errors.New("the live stream ended"), err)
	}
	return errors.Join(editErr, listErr, historyErr, system.Click(ctx, link.Code), admin.QR(ctx, link.Code, io.Discard),
		admin.StatsCSV(ctx, link.Code, io.Discard), admin.Delete(ctx, link.Code))
}
