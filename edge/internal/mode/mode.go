// Package mode decides how much click detail an edge keeps under pressure. Tallies are never
// sampled, so no mode changes a total.
package mode

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Mode says how much pressure an edge is under.
type Mode string

// The modes.
const (
	Normal   Mode = "NORMAL"
	Degraded Mode = "DEGRADED"
	Stalled  Mode = "STALLED"
	Recovery Mode = "RECOVERY"
)

// All lists the modes.
var All = []Mode{Normal, Degraded, Stalled, Recovery}

// Parse reads a mode in any letter case. For "auto" it returns the empty mode.
func Parse(text string) (Mode, error) {
	parsed := Mode(strings.ToUpper(strings.TrimSpace(text)))
	if parsed == "AUTO" {
		return "", nil
	}
	if !slices.Contains(All, parsed) {
		return "", fmt.Errorf("%.40q is none of NORMAL, DEGRADED, STALLED, RECOVERY and auto", text)
	}
	return parsed, nil
}

const (
	// The shares of detail that the modes keep.
	degradedMost, degradedLeast = 0.8, 0.5
	stalledKeep                 = 0.1
	// Against flapping, STALLED ends only once its cause has been gone for settle, and DEGRADED only
	// once the pressure has been below calm for as long.
	settle = 3 * time.Second
	calm   = -0.5
	// rampPerSecond is how fast recovery raises the share kept.
	rampPerSecond = 0.1
)

// Signals are what the modes follow.
type Signals struct {
	// QueueDepth is the fullest that a click queue has been since the last step, from 0 to 1.
	QueueDepth float64
	// PublishP99 and PublishErrors are of the last few seconds.
	PublishP99    time.Duration
	PublishErrors int
	// ConsumerLag is the batches that analytics has yet to count.
	ConsumerLag uint64
}

// pressure scores the worst signal: -1 at rest, 0 where DEGRADED begins and 1 where STALLED does.
func (s Signals) pressure() (worst float64, reason string) {
	worst = -1
	for _, signal := range []struct {
		value, degrades, stalls float64
		reason                  string
	}{
		{100 * s.QueueDepth, 50, 90, "a click queue is %.0f%% full"},
		{float64(s.PublishP99.Milliseconds()), 500, 2000, "publishing takes %.0f ms"},
		{float64(s.PublishErrors), 1, 3, "publishing has failed %.0f times"},
		{float64(s.ConsumerLag), 1000, 20_000, "analytics is %.0f batches behind"},
	} {
		pressure := (signal.value - signal.degrades) / (signal.stalls - signal.degrades)
		if pressure < 0 {
			pressure = signal.value/signal.degrades - 1
		}
		if pressure > worst {
			worst, reason = pressure, fmt.Sprintf(signal.reason, signal.value)
		}
	}
	return worst, reason
}

// State is a mode and what follows from it.
type State struct {
	Mode   Mode      `json:"mode"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Forced bool      `json:"forced"`
	// Keep is the share of detail kept, and Lite says that it has only country and device.
	Keep float64 `json:"detail_kept"`
	Lite bool    `json:"lite"`

	at, lastStalled, lastUncalm time.Time
}

// Start is the state of a new edge.
func Start(now time.Time) State {
	return State{Mode: Normal, Reason: "no pressure", Since: now, Keep: 1, at: now}
}

// Step gives the state that follows the signals.
func (s State) Step(signals Signals, now time.Time) State {
	pressure, reason := signals.pressure()
	next := s
	next.at = now
	if pressure >= 1 {
		next.lastStalled = now
	}
	if pressure >= calm {
		next.lastUncalm = now
	}
	shedding := s.Mode == Degraded || s.Mode == Stalled
	switch {
	case pressure >= 1:
		next.Mode, next.Reason = Stalled, reason
		next.Keep = stalledKeep
	case s.Mode == Stalled && now.Sub(next.lastStalled) < settle:
		// Too soon to leave STALLED.
	case pressure >= 0 || (shedding && now.Sub(next.lastUncalm) < settle):
		next.Mode = Degraded
		next.Keep = degradedMost - (degradedMost-degradedLeast)*max(pressure, 0)
		if pressure >= calm {
			next.Reason = reason
		}
	case shedding:
		next.Mode, next.Reason = Recovery, "the pressure has passed"
	case s.Mode == Recovery:
		next.Keep = min(1, s.Keep+rampPerSecond*now.Sub(s.at).Seconds())
		if next.Keep == 1 {
			next.Mode, next.Reason = Normal, "no pressure"
		}
	}
	next.Lite = next.Keep <= degradedMost
	if next.Mode != s.Mode {
		next.Since = now
	}
	return next
}

// Force returns the state for a mode that an operator has set, whatever the signals.
func Force(mode Mode, now time.Time) State {
	keep := map[Mode]float64{Normal: 1, Degraded: degradedLeast, Stalled: stalledKeep, Recovery: 0.9}[mode]
	return State{Mode: mode, Reason: "forced by an operator", Since: now, Forced: true, Keep: keep, Lite: keep <= degradedMost}
}
