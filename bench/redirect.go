package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	hotCode     = "spring-sale" // as long as a minted code
	destination = "https://example.org/shop/spring?ref=newsletter"
	minRatio    = 0.75
	warmUp      = time.Second
	statsWait   = 10 * time.Second
)

// contender is a server under load, with its figures so far.
type contender struct {
	name, baseURL    string
	code             string // hotCode if empty
	process          *rig.Process
	wrkArgs          []string
	requests         uint64    // by wrk's count, the warm-up's included
	rates, cpuMicros []float64 // for each run; CPU time is per request
}

func measureRedirects(ctx context.Context, s *session) (_ []row, err error) {
	if err := checkLoadTools(); err != nil {
		return nil, err
	}
	cpus, err := rig.AllowedCPUs()
	if err != nil {
		return nil, err
	}
	if len(cpus) < 2 {
		return nil, errors.New("it needs two CPUs: one for the server and one for wrk")
	}
	serverCPU, wrkCPU := cpus[:1], cpus[1]
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	system, err := program.Serve(rig.Options{CPUs: serverCPU})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	if _, err := system.Admin().Shorten(ctx, api.NewLink{LongURL: destination, Alias: hotCode}); err != nil {
		return nil, fmt.Errorf("create the link: %w", err)
	}
	bareProcess, bareURL, err := startBaseline(serverCPU)
	if err != nil {
		return nil, err
	}
	defer bareProcess.Kill()

	waypost := &contender{name: "waypost", baseURL: system.VisitorURL, process: system.Process}
	bare := &contender{name: "bare", baseURL: bareURL, process: bareProcess}
	// Alternating spreads the machine's drift over both. Run 0 is the warm-up.
	for run := range s.runs + 1 {
		for _, c := range []*contender{bare, waypost} {
			if run == 0 {
				err = c.warmUp(wrkCPU, warmUp)
			} else {
				err = c.measure(wrkCPU, s.duration)
			}
			if err = errors.Join(ctx.Err(), err); err != nil {
				return nil, fmt.Errorf("load %s: %w", c.name, err)
			}
		}
	}
	counting, err := countingRows(ctx, system, waypost.requests, uint64(s.runs+1)*connections)
	if err != nil {
		return nil, err
	}
	usage, err := system.Process.Usage()
	if err != nil {
		return nil, err
	}
	memory := row{what: "Resident memory after the load", figure: fmt.Sprintf("%d MiB", usage.ResidentBytes>>20)}
	return append(append(speedRows(waypost, bare), counting...), memory), nil
}

func (c *contender) warmUp(wrkCPU int, duration time.Duration) error {
	seen, err := runWrk(c.baseURL+"/"+cmp.Or(c.code, hotCode), wrkCPU, duration, c.wrkArgs...)
	c.requests += seen.requests
	return err
}

func (c *contender) measure(wrkCPU int, duration time.Duration) error {
	before, err := c.process.Usage()
	if err != nil {
		return err
	}
	seen, err := runWrk(c.baseURL+"/"+cmp.Or(c.code, hotCode), wrkCPU, duration, c.wrkArgs...)
	if err != nil {
		return err
	}
	after, err := c.process.Usage()
	if err != nil {
		return err
	}
	cpuMicros := float64((after.CPU - before.CPU).Microseconds()) / float64(seen.requests)
	c.requests += seen.requests
	c.rates, c.cpuMicros = append(c.rates, seen.perSecond), append(c.cpuMicros, cpuMicros)
	progress("  %-26s %9s a second, %.2f µs of CPU each", c.name, grouped(seen.perSecond), cpuMicros)
	return nil
}

// speedRows gives CPU time too, since equal rates may only mean that wrk is the limit.
func speedRows(waypost, bare *contender) []row {
	rate, bareRate := median(waypost.rates), median(bare.rates)
	cpu, bareCPU := median(waypost.cpuMicros), median(bare.cpuMicros)
	return []row{{
		what: "Redirects a second on one core, against bare fasthttp", figure: grouped(rate), baseline: grouped(bareRate),
		ratio: ratio(rate, bareRate), target: fmt.Sprintf("≥ %.2f×", minRatio), met: rate >= minRatio*bareRate,
	}, {
		what: "Server CPU time for each redirect", figure: fmt.Sprintf("%.2f µs", cpu), baseline: fmt.Sprintf("%.2f µs", bareCPU),
		ratio: ratio(cpu, bareCPU),
	}}
}

// countingRows holds the stats to the edge's own count of its answers, and that
// count to wrk's, which leaves out the requests in flight when a run ends.
func countingRows(ctx context.Context, system *rig.System, seenByWrk, maxInFlight uint64) ([]row, error) {
	var clicks, answered uint64
	for giveUp := time.Now().Add(statsWait); ; time.Sleep(100 * time.Millisecond) {
		stats, err := system.Admin().Stats(ctx, hotCode, client.Param("window", "all"))
		if err != nil {
			return nil, fmt.Errorf("read the stats: %w", err)
		}
		if answered, err = system.Redirects(ctx); err != nil {
			return nil, err
		}
		if clicks = stats.Clicks; clicks >= answered || time.Now().After(giveUp) {
			break
		}
	}
	return []row{{
		what: "Clicks in the stats, against redirects answered", figure: grouped(clicks), baseline: grouped(answered),
		target: "equal", met: clicks == answered,
	}, {
		what: "Redirects answered, against those that wrk saw", figure: grouped(answered), baseline: grouped(seenByWrk),
		target: fmt.Sprintf("0 to %d more", maxInFlight), met: answered >= seenByWrk && answered-seenByWrk <= maxInFlight,
	}}, nil
}
