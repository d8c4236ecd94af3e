package mode

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

type phase struct {
	signals Signals
	seconds int
}

// walk gives the modes passed through, and checks each step against the table of modes.
func walk(t *testing.T, phases ...phase) (path string, last State) {
	now := time.Now()
	last, path = Start(now), string(Normal)
	for _, p := range phases {
		for range 2 * p.seconds {
			now = now.Add(500 * time.Millisecond)
			next := last.Step(p.signals, now)
			if !map[Mode]bool{
				Normal: next.Keep == 1 && !next.Lite, Degraded: next.Keep >= 0.5 && next.Keep <= 0.8 && next.Lite,
				Stalled: next.Keep == 0.1 && next.Lite, Recovery: next.Keep >= last.Keep && next.Keep <= last.Keep+0.051,
			}[next.Mode] {
				t.Fatalf("after %+v came %+v", last, next)
			}
			if next.Mode != last.Mode {
				path += fmt.Sprint(" ", next.Mode)
			}
			last = next
		}
	}
	return path, last
}

func TestPaths(t *testing.T) {
	rest, near, over := Signals{}, Signals{QueueDepth: 0.45}, Signals{QueueDepth: 0.55}
	for want, phases := range map[string][]phase{
		"NORMAL":                         {{near, 60}},
		"NORMAL DEGRADED":                {{over, 1}, {near, 30}, {rest, 2}, {over, 1}, {rest, 2}},
		"NORMAL STALLED RECOVERY NORMAL": {{Signals{PublishP99: 2 * time.Second}, 60}, {rest, 15}},
		"NORMAL STALLED DEGRADED RECOVERY STALLED": {{Signals{QueueDepth: 1}, 1}, {over, 5}, {rest, 4}, {Signals{PublishErrors: 3}, 1}},
	} {
		if got, _ := walk(t, phases...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachSignalIsNamed(t *testing.T) {
	for want, signals := range map[string]Signals{
		"70% full": {QueueDepth: 0.7}, "900 ms": {PublishP99: 900 * time.Millisecond},
		"failed 2": {PublishErrors: 2}, "5000 batches": {ConsumerLag: 5000, QueueDepth: 0.5},
	} {
		if _, state := walk(t, phase{signals, 1}); state.Mode != Degraded || !strings.Contains(state.Reason, want) {
			t.Errorf("%+v: got %+v", signals, state)
		}
	}
}
