package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"waypost/bench/faults/check"
	"waypost/internal/domain/secret"
	"waypost/internal/domain/snowflake"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/regions"
)

// run is a system under faults, and what has been seen of it.
type run struct {
	system
	*recorder
	// edges is keyed by the target that runs the edge.
	edges map[string]*edgeWatch
	// resting holds the random traffic back.
	resting atomic.Bool
	// cold has the links that are yet to get their first visit.
	cold     []string
	outcomes []outcome
	out      io.Writer
}

// outcome is how long after the end of a step's faults the system served, and counted, again.
// Counting is timed only for a fault that is alone.
type outcome struct {
	step
	from              time.Duration
	serving, counting time.Duration
	// These are set in a run on clusters. led has the logs whose leader was lost.
	loss check.Loss
	led  []eventlog.Log
}

// back is how long after a loss began changes and stats were back.
func (o outcome) back() (changes, stats time.Duration) {
	return o.loss.ChangesBack - o.loss.From, o.loss.StatsBack - o.loss.From
}

func (o outcome) String() string {
	if len(o.loss.Targets) == 0 {
		return fmt.Sprintf("at %6.1f s for %v: serving after %4.1f s: %v", o.from.Seconds(), o.hold, o.serving.Seconds(), o.step)
	}
	changes, stats := o.back()
	text := fmt.Sprintf("at %6.1f s: changes back after %4.1f s, stats after %4.1f s, whole %4.1f s after the heal: %v",
		o.from.Seconds(), changes.Seconds(), stats.Seconds(), o.serving.Seconds(), o.step)
	if len(o.led) > 0 {
		text += fmt.Sprint(", the leader of ", o.led)
	}
	return text
}

// play takes a started system through the steps, and reads its final state.
func (r *run) play(ctx context.Context, steps []step) error {
	for _, at := range r.entrances() {
		err := eventually(ctx, func() error {
			_, err := at.api.Me(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("sign in at %s: %w", at.region, err)
		}
	}
	file, err := regions.Load(r.world.File)
	if err != nil {
		return err
	}
	r.codec = snowflake.NewCodec(file.Root().Key(secret.Codes))
	followers, err := r.follow(ctx)
	defer followers.close()
	if err != nil {
		return err
	}
	if r.onClusters() {
		if err := r.makeColdLinks(ctx, coldLinks*len(steps)); err != nil {
			return fmt.Errorf("make links that no edge has in memory: %w", err)
		}
	}
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	r.edges = map[string]*edgeWatch{}
	for _, at := range r.entrances() {
		watch := &edgeWatch{recorder: r.recorder, at: at}
		r.edges[at.edge.name] = watch
		watchers.Go(func() { watch.run(watching) })
	}
	stopTraffic := r.startTraffic(ctx)
	err = r.takeSteps(ctx, steps)
	stopTraffic()
	if err == nil {
		// Clicks travel in order, so all others are in once these are.
		_, _, err = r.recover(ctx, r.now(), true)
	}
	stopWatching()
	watchers.Wait()
	if err != nil {
		return errors.Join(err, r.running())
	}
	if err := r.readFinal(ctx); err != nil {
		return errors.Join(err, r.running())
	}
	return errors.Join(r.awaitFollowers(ctx, followers), r.verify(ctx), r.running())
}

func (r *run) takeSteps(ctx context.Context, steps []step) error {
	if err := r.awaitTraffic(ctx); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	for i, s := range steps {
		o, err := r.take(ctx, s)
		if err != nil {
			return fmt.Errorf("step %d, at %.1f s (%v): %w", i+1, o.from.Seconds(), s, err)
		}
		r.outcomes = append(r.outcomes, o)
		fmt.Fprintf(r.out, "%3d/%d %v\n", i+1, len(steps), o)
	}
	return nil
}

func (r *run) take(ctx context.Context, s step) (o outcome, err error) {
	o = outcome{step: s, from: r.now()}
	if r.onClusters() {
		err = r.lose(ctx, &o)
	} else {
		err = r.inject(ctx, s)
	}
	if err != nil {
		return o, err
	}
	ended := r.now()
	if err := r.heal(ctx, s); err != nil {
		return o, err
	}
	for _, target := range o.loss.Targets {
		if err := r.awaitCluster(ctx, target); err != nil {
			return o, err
		}
	}
	// After several faults at once, do not wait for analytics, so that the next step hits it while it catches up.
	// On clusters the next loss can take the other stats store, so both must be current.
	o.serving, o.counting, err = r.recover(ctx, ended, len(s.faults) == 1 || r.onClusters())
	if err != nil {
		return o, fmt.Errorf("no recovery within %v: %w", patience, err)
	}
	r.note(func(h *check.History) {
		h.Steps++
		if r.onClusters() {
			o.loss.To = r.now()
			h.Losses = append(h.Losses, o.loss)
		}
		for _, in := range r.regions {
			if slices.ContainsFunc(s.faults, func(f fault) bool { return f.isolates(in.Name) }) {
				h.Apart = append(h.Apart, check.Span{Region: in.Name, From: o.from, To: ended + o.serving})
			}
		}
	})
	return o, errors.Join(r.awaitTraffic(ctx), r.running())
}

func (r *run) recover(ctx context.Context, since time.Duration, countToo bool) (serving, counting time.Duration, err error) {
	code, err := r.awaitServing(ctx)
	serving = r.now() - since
	if err != nil || !countToo {
		return serving, 0, err
	}
	err = r.awaitCounting(ctx, code)
	return serving, r.now() - since, err
}
