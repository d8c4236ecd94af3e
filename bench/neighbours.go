package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"waypost/internal/testing/rig"
)

const (
	// minTurn is long enough for 100 samples of the second owner's rarest call.
	minTurn = 8 * time.Second
	// maxOvertime is how long an input's last calls can take after its turn.
	maxOvertime = 2 * time.Minute

	partTogether, partGates = "together", "gates"
)

// neighbourParts lists the names that -inputs takes.
func neighbourParts() (names []string) {
	for _, input := range excesses {
		names = append(names, input.name)
	}
	return append(names, partTogether, partGates)
}

// neighbourPlan is what -inputs has chosen.
type neighbourPlan struct {
	singly, together []excess
	gates            bool
}

// planNeighbours reads -inputs. "together" runs the named inputs at once instead of singly, or all if none is named.
func planNeighbours(inputs string) (neighbourPlan, error) {
	if inputs == "" {
		return neighbourPlan{singly: excesses, together: excesses, gates: true}, nil
	}
	names := strings.Split(inputs, ",")
	for _, name := range names {
		if !slices.Contains(neighbourParts(), name) {
			return neighbourPlan{}, fmt.Errorf("there is no input %q: -help lists them", name)
		}
	}
	named := slices.DeleteFunc(slices.Clone(excesses), func(e excess) bool { return !slices.Contains(names, e.name) })
	plan := neighbourPlan{gates: slices.Contains(names, partGates)}
	switch {
	case !slices.Contains(names, partTogether):
		plan.singly = named
	case len(named) == 0:
		plan.together = excesses
	default:
		plan.together = named
	}
	return plan, nil
}

// neighbourhood is one server with two owners: the first overdoes it, and the second is measured.
type neighbourhood struct {
	system *rig.System
	first  *firstOwner
	second *secondOwner
}

func measureNeighbours(ctx context.Context, s *session) (rows []row, err error) {
	plan, err := planNeighbours(s.inputs)
	if err != nil {
		return nil, err
	}
	length := max(minTurn, s.duration)
	system, err := s.serve(rig.Options{Args: slices.Concat(behindProxy, seedingLimits)})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	n, err := seedNeighbourhood(ctx, system, slices.Concat(plan.singly, plan.together), length)
	if err != nil {
		return nil, err
	}
	progress("  the server's profiles are at %s/debug/pprof/", system.OpsURL)

	alone, rows, err := n.measureAlone(ctx, length)
	if err != nil {
		return rows, err
	}
	for _, input := range plan.singly {
		progress("  %s: %s", input.name, input.about)
		seen, err := n.observe(ctx, turn{length: length}, input)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", input.name, err)
		}
		rows = append(rows, seen.rows(input.name, alone)...)
	}
	if len(plan.together) > 0 {
		progress("  %s: %d inputs at once", partTogether, len(plan.together))
		seen, err := n.observe(ctx, turn{length: 2 * length, together: true}, plan.together...)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", partTogether, err)
		}
		rows = append(rows, seen.rows(partTogether, alone)...)
	}
	if !plan.gates {
		return rows, nil
	}
	gates, err := n.first.measureGates(ctx)
	if err != nil {
		return rows, fmt.Errorf("%s: %w", partGates, err)
	}
	peak, err := system.Process.PeakResident()
	return slices.Concat(rows, gates, []row{peakMemoryRow("Peak memory of the whole run", peak)}), err
}

// measureAlone measures the baseline, and checks that the uncached visits really miss the cache.
func (n *neighbourhood) measureAlone(ctx context.Context, length time.Duration) (observation, []row, error) {
	progress("  warming up")
	if _, err := n.observe(ctx, turn{length: 2 * time.Second}); err != nil {
		return observation{}, nil, err
	}
	progress("  the second owner alone")
	before, err := coldReads(ctx, n.system)
	if err != nil {
		return observation{}, nil, err
	}
	visitedBefore := n.second.visited.Load()
	alone, err := n.observe(ctx, turn{length: length})
	if err != nil {
		return observation{}, nil, err
	}
	after, err := coldReads(ctx, n.system)
	misses, visited := after[0]-before[0], float64(n.second.visited.Load()-visitedBefore)
	return alone, []row{
		alone.failuresRow("alone"),
		compared("alone: cache misses, against uncached visits", grouped[float64], misses, visited).withTarget("no fewer", misses >= visited),
		peakMemoryRow("alone: peak memory", alone.peakBytes),
	}, err
}

// observe runs the inputs at once. The second owner makes its calls for the turn, and on until the last input has ended.
func (n *neighbourhood) observe(ctx context.Context, t turn, inputs ...excess) (observation, error) {
	var runs []excessRun
	for _, input := range inputs {
		run, err := input.prepare(ctx, n.first, t)
		if err != nil {
			return observation{}, fmt.Errorf("prepare %s: %w", input.name, err)
		}
		runs = append(runs, run)
	}
	stopWatching, err := watchPeak(ctx, n.system.Process)
	if err != nil {
		return observation{}, err
	}

	seen := observation{inputs: inputs, outcomes: make([]excessOutcome, len(inputs))}
	bounded, cancel := context.WithTimeout(ctx, t.length+maxOvertime)
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() { time.Sleep(t.length) })
	for i, run := range runs {
		running.Go(func() { seen.outcomes[i] = run(bounded) })
	}
	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()
	var callsErr, peakErr error
	seen.calls, callsErr = n.second.work(ctx, t.length, ended)
	<-ended
	seen.peakBytes, peakErr = stopWatching()
	if err := errors.Join(callsErr, peakErr); err != nil {
		return observation{}, err
	}
	seen.print()
	return seen, nil
}

// watchPeak measures a process's peak memory until stop is called. The kernel's high-water mark is exact,
// but never falls, so samples stand in for it when an earlier peak was higher.
func watchPeak(ctx context.Context, process *rig.Process) (stop func() (int64, error), err error) {
	before, err := process.PeakResident()
	if err != nil {
		return nil, err
	}
	stopSampling := watchResident(ctx, process)
	return func() (int64, error) {
		sampled := stopSampling()
		after, err := process.PeakResident()
		if after > before {
			return after, err
		}
		return sampled, err
	}, nil
}
