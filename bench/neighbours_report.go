package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// The second owner's p99 must be under harmlessMillis, or within maxSlowdown of what it is alone.
	harmlessMillis, maxSlowdown = 100, 3
	minCallSamples              = 100
	maxSharedMiB                = 512
	maxRefusalTime              = time.Second
)

// observation is what both owners saw in one turn.
type observation struct {
	inputs    []excess
	outcomes  []excessOutcome // one for each input
	calls     []callFigures
	peakBytes int64
}

// callFigures sums up one of the second owner's kinds of call.
type callFigures struct {
	name         string
	made, failed int
	firstFailure error
	p99          float64 // in milliseconds
}

func (o observation) print() {
	for i, outcome := range o.outcomes {
		progress("    %s got %s", o.inputs[i].name, outcome.got)
	}
	var figures []string
	for _, call := range o.calls {
		figures = append(figures, fmt.Sprintf("%s %.0f", call.name, call.p99))
		if call.failed > 0 {
			progress("    %s: %d of %d failed, the first with: %v", call.name, call.failed, call.made, call.firstFailure)
		}
	}
	progress("    p99 in ms: %s; peak %d MiB", strings.Join(figures, ", "), o.peakBytes>>20)
}

func (o observation) rows(name string, alone observation) (rows []row) {
	var slowestRefusal time.Duration
	for i, outcome := range o.outcomes {
		input := o.inputs[i]
		rows = append(rows, row{what: name + ": " + input.about, figure: outcome.got, target: input.want, met: outcome.right})
		slowestRefusal = max(slowestRefusal, outcome.slowestRefusal)
	}
	rows = append(rows, o.failuresRow(name), o.worstCallRow(name, alone), peakMemoryRow(name+": peak memory", o.peakBytes))
	if slowestRefusal > 0 {
		refusal := row{what: name + ": slowest refusal of an oversized input", figure: millis(slowestRefusal.Seconds() * 1000)}
		rows = append(rows, refusal.withTarget("< 1 s", slowestRefusal < maxRefusalTime))
	}
	return rows
}

func (o observation) failuresRow(name string) row {
	made, failed, enough := 0, 0, true
	for _, call := range o.calls {
		made += call.made
		failed += call.failed
		enough = enough && call.made >= minCallSamples
	}
	return row{
		what: name + ": the second owner's failures", figure: fmt.Sprintf("%s of %s", grouped(failed), grouped(made)),
		target: fmt.Sprintf("none, in ≥ %d of each call", minCallSamples), met: failed == 0 && enough,
	}
}

// worstCallRow reports the call that is nearest to its target, or furthest past it.
func (o observation) worstCallRow(name string, alone observation) row {
	baseline := map[string]float64{}
	for _, call := range alone.calls {
		baseline[call.name] = call.p99
	}
	shareOfTarget := func(call callFigures) float64 { return call.p99 / max(harmlessMillis, maxSlowdown*baseline[call.name]) }
	worst := slices.MaxFunc(o.calls, func(a, b callFigures) int { return cmp.Compare(shareOfTarget(a), shareOfTarget(b)) })
	what := fmt.Sprintf("%s: the second owner's worst p99 (%s), against alone", name, worst.name)
	target := fmt.Sprintf("≤ %d×, or < %d ms", maxSlowdown, harmlessMillis)
	return compared(what, millis, worst.p99, baseline[worst.name]).withTarget(target, shareOfTarget(worst) < 1)
}

func peakMemoryRow(what string, bytes int64) row {
	peak := bytes >> 20
	return row{what: what, figure: fmt.Sprintf("%d MiB", peak), target: fmt.Sprintf("< %d MiB", maxSharedMiB), met: peak > 0 && peak < maxSharedMiB}
}
