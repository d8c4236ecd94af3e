package clicks

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"waypost/edge/internal/mode"
)

const (
	// signalWindow is how long an attempt to publish counts towards the mode.
	signalWindow = 3 * time.Second
	maxAttempts  = 512
)

// steering gathers the signals and holds the mode.
type steering struct {
	current atomic.Pointer[mode.State] // Read by every request.

	mu        sync.Mutex
	automatic mode.State // What the signals call for. It is kept up to date while a mode is forced.
	attempts  []attempt
	underWay  time.Time // When the current attempt began, if there is one.
}

type attempt struct {
	ended  time.Time
	took   time.Duration
	failed bool
}

func newSteering() *steering {
	s := &steering{automatic: mode.Start(time.Now())}
	s.current.Store(new(s.automatic))
	return s
}

// attempt times one publish, of which there is one at a time.
func (s *steering) attempt(publish func() error) (time.Duration, error) {
	began := time.Now()
	s.mu.Lock()
	s.underWay = began
	s.mu.Unlock()
	err := publish()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.underWay = time.Time{}
	s.attempts = append(s.attempts[max(0, len(s.attempts)-maxAttempts):], attempt{time.Now(), time.Since(began), err != nil})
	return time.Since(began), err
}

// step reports whether the mode has changed.
func (s *steering) step(signals mode.Signals, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts = slices.DeleteFunc(s.attempts, func(a attempt) bool { return now.Sub(a.ended) > signalWindow })
	var times []time.Duration
	for _, a := range s.attempts {
		times = append(times, a.took)
		if a.failed {
			signals.PublishErrors++
		}
	}
	slices.Sort(times)
	if len(times) > 0 {
		signals.PublishP99 = times[len(times)*99/100]
	}
	// A server that hangs shows in the attempt that has not ended.
	if !s.underWay.IsZero() {
		signals.PublishP99 = max(signals.PublishP99, now.Sub(s.underWay))
	}
	s.automatic = s.automatic.Step(signals, now)
	if s.current.Load().Forced {
		return false
	}
	previous := s.current.Swap(new(s.automatic))
	return previous.Mode != s.automatic.Mode
}

// Mode is the present mode.
func (r *Recorder) Mode() mode.State { return *r.steering.current.Load() }

// Force holds a mode until it is called with "".
func (r *Recorder) Force(forced mode.Mode) {
	s := r.steering
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.automatic
	if forced != "" {
		state = mode.Force(forced, time.Now())
	}
	s.current.Store(&state)
	r.config.Logger.Info("an operator set the click mode", "mode", state.Mode, "forced", state.Forced)
}

func (r *Recorder) steer() {
	signals := mode.Signals{QueueDepth: r.deepest}
	r.deepest = 0
	if r.config.ConsumerLag != nil {
		signals.ConsumerLag = r.config.ConsumerLag()
	}
	changed := r.steering.step(signals, time.Now())
	if changed {
		r.config.Logger.Info("the click mode has changed", "mode", r.Mode().Mode, "reason", r.Mode().Reason)
	}
}
