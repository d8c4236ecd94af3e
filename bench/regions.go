package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"waypost/bench/lab"
	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	regionDelay    = 40 * time.Millisecond
	maxSpread      = regionDelay + 50*time.Millisecond
	maxRefusal     = 2 * time.Second
	maxConvergence = 10 * time.Second
)

func measureRegions(ctx context.Context, s *session) (rows []row, err error) {
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	world, err := program.StartWorld(regionDelay, "eu", "us", "ap")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, world.Close()) }()
	for _, measure := range []func(context.Context, *session, *rig.World) ([]row, error){measureLocal, measureSpread, measureCut} {
		measured, err := measure(ctx, s, world)
		rows = append(rows, measured...)
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// timeRows reports p50 and p99 beside the delay between regions. limit is the target for p99.
func timeRows(what string, times []time.Duration, limit time.Duration) (rows []row) {
	delay := regionDelay.Seconds() * 1000
	for _, p := range []float64{50, 99} {
		figure := (&stream{latencies: times}).percentile(p)
		rows = append(rows, row{
			what: fmt.Sprintf("%s, p%.0f of %d", what, p, len(times)), figure: millis(figure),
			baseline: fmt.Sprintf("%.0f ms one way", delay), ratio: ratio(figure, delay), met: figure < limit.Seconds()*1000,
		})
	}
	rows[1].target = fmt.Sprintf("< %d ms", limit.Milliseconds())
	return rows
}

// measureLocal creates links in us and then visits each for the first time in ap. Neither is the
// home of aliases. A time below the one-way delay proves that no other region was asked.
func measureLocal(ctx context.Context, s *session, world *rig.World) ([]row, error) {
	progress("  creates and replicated redirects")
	us, ap := world.Regions[1].Admin(), world.Regions[2]
	creates := &stream{name: "creates", perSecond: 100, senders: 16}
	codes := make([]string, creates.count(s.duration))
	creates.send = func(i int) error {
		link, err := us.Shorten(ctx, api.NewLink{LongURL: destination})
		if err == nil {
			codes[i] = link.Code
		}
		return err
	}
	if err := runStreams(ctx, s.duration, creates); err != nil {
		return nil, err
	}
	if _, err := timeUntil("every region has the links", time.Now(), func() (bool, error) {
		return rig.Agree(ctx, world.Regions, "", nil) == nil, nil
	}); err != nil {
		return nil, err
	}
	visit := visitor(ap.VisitorURL)
	visits := &stream{name: "redirects", perSecond: creates.perSecond, senders: 16, send: func(i int) error { return visit(codes[i]) }}
	if err := runStreams(ctx, s.duration, visits); err != nil {
		return nil, err
	}
	return slices.Concat(timeRows("Default create", creates.latencies, regionDelay),
		timeRows("Uncached redirect of a replicated link", visits.latencies, regionDelay)), nil
}

// measureSpread times a change from when it is sent to the link's home until the last edge, each
// of which has the link cached, shows it.
func measureSpread(ctx context.Context, s *session, world *rig.World) ([]row, error) {
	progress("  edits and deletes")
	var edits, deletes []time.Duration
	for i := range 120 * s.runs {
		home := world.Regions[i%len(world.Regions)].Admin()
		link, err := home.Shorten(ctx, api.NewLink{LongURL: destination})
		if err != nil {
			return nil, err
		}
		if err := rig.InEach(world.Regions, func(r *rig.Region) error { return r.Click(ctx, link.Code) }); err != nil {
			return nil, err
		}
		moved := destination + "?moved"
		edit, editErr := timeSpread(ctx, world, link.Code, http.StatusFound, moved, func() error {
			_, err := home.Edit(ctx, link.Code, api.Edit{LongURL: &moved})
			return err
		})
		deletion, deleteErr := timeSpread(ctx, world, link.Code, http.StatusGone, "", func() error { return home.Delete(ctx, link.Code) })
		if err := errors.Join(editErr, deleteErr); err != nil {
			return nil, err
		}
		edits = append(edits, edit)
		deletes = append(deletes, deletion)
	}
	return slices.Concat(timeRows("An edit reaches every edge", edits, maxSpread), timeRows("A delete reaches every edge", deletes, maxSpread)), nil
}

func timeSpread(ctx context.Context, world *rig.World, code string, status int, location string, change func() error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	began := time.Now()
	if err := change(); err != nil {
		return 0, err
	}
	err := rig.InEach(world.Regions, func(r *rig.Region) error {
		for {
			response, err := r.Visit(ctx, rig.Request{Target: "/" + code})
			if err != nil || (response.Status == status && response.Location() == location) {
				return err
			}
			time.Sleep(time.Millisecond)
		}
	})
	return time.Since(began), err
}

// measureCut cuts ap off silently, which takes longer to notice than a reset.
func measureCut(ctx context.Context, s *session, world *rig.World) (_ []row, err error) {
	progress("  a silent cut of %s under load", s.cut)
	eu, ap := world.Regions[0], world.Regions[2]
	key, err := eu.NewOwner(ctx, "traffic")
	if err != nil {
		return nil, err
	}
	homedInEU, err := eu.Admin().Shorten(ctx, api.NewLink{LongURL: destination})
	if err != nil {
		return nil, err
	}
	if _, err := timeUntil("every region has the key", time.Now(), func() (bool, error) {
		return rig.InEach(world.Regions, func(r *rig.Region) error {
			_, err := r.Client(key.Token).Me(ctx)
			return errors.Join(err, r.Click(ctx, homedInEU.Code))
		}) == nil, nil
	}); err != nil {
		return nil, err
	}
	traffic, err := rig.StartTraffic(ctx, world.Regions, key, 2*time.Millisecond, 200*time.Millisecond)
	if err != nil {
		return nil, err
	}
	stop := sync.OnceValue(traffic.Stop)
	defer func() { err = errors.Join(err, stop()) }()
	world.Network.Cut(ap.Name, lab.Silent)
	var slowest time.Duration
	for began := time.Now(); time.Since(began) < s.cut && retry.Pause(ctx, 100*time.Millisecond); {
		sent := time.Now()
		if _, err := ap.Admin().Edit(ctx, homedInEU.Code, api.Edit{Title: new("refused")}); client.Status(err) != http.StatusServiceUnavailable {
			return nil, fmt.Errorf("an edit across the cut got no 503: %w", err)
		}
		slowest = max(slowest, time.Since(sent))
	}
	// The load ends with the cut, since totals that still move cannot be compared.
	world.Network.Heal()
	healed := time.Now()
	if err := stop(); err != nil {
		return nil, errors.New("the load failed")
	}
	converged, err := timeUntil("the regions agree", healed, func() (bool, error) { return traffic.Agreed(ctx) == nil, nil })
	if err != nil {
		return nil, errors.Join(err, traffic.Agreed(ctx))
	}
	var clicks uint64
	for _, n := range traffic.Clicks() {
		clicks += n
	}
	return []row{
		limitRow("Slowest 503 for an edit across a silent cut", slowest, maxRefusal),
		{what: fmt.Sprintf("Redirects and writes during the cut of %s", s.cut), figure: fmt.Sprintf("%s and %d", grouped(clicks), len(traffic.Writes()))},
		limitRow("From the heal until all regions are identical, with exact totals", converged, maxConvergence),
	}, rig.InEach(world.Regions, (*rig.Region).Verify)
}

func limitRow(what string, took, limit time.Duration) row {
	return row{what: what, figure: fmt.Sprintf("%.2f s", took.Seconds()), target: fmt.Sprintf("< %.0f s", limit.Seconds()), met: took < limit}
}
