package spikes

import (
	"errors"
	"slices"
	"time"
)

const (
	// checkDelay comes before a check, so that an alert tells more than the rate at which the link became
	// a candidate. It is also the pause before another try.
	checkDelay = 2 * time.Second
	// thresholdLife is how long a check's result stands in for another.
	thresholdLife = 5 * time.Minute
	// patience is how long a candidate is tried again, and so how late an alert can be.
	patience = 10 * time.Minute
	// standBy is how long a notifier keeps another's candidate, in case that one has crashed.
	standBy = 30 * time.Second
)

// errOthersJob is the result of a check that another notifier of the region makes.
var errOthersJob = errors.New("another notifier checks the link")

// line is an owner's candidates, the first due first. Owners take turns, with one check at a time each.
type line struct{ waiting []*watched }

// lineUp has a candidate checked shortly. The caller holds the lock.
func (s *stream) lineUp(w *watched, now time.Time) {
	l := s.lines[w.owner]
	if l == nil {
		l = new(line)
		s.lines[w.owner] = l
		s.turns = append(s.turns, l)
	}
	w.dueAt = now.Add(checkDelay)
	l.waiting = append(l.waiting, w)
}

// isIdle reports whether no candidate waits or is being checked.
func (s *stream) isIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.lines) == 0
}

// next gives a candidate that is due, if there is one. The caller checks it, and then calls settle.
func (s *stream) next(now time.Time) (c candidate, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.turns, func(l *line) bool { return !now.Before(l.waiting[0].dueAt) })
	if i < 0 {
		return candidate{}, false
	}
	l := s.turns[i]
	s.turns = slices.Delete(s.turns, i, i+1)
	c = l.waiting[0].candidate
	l.waiting = l.waiting[1:]
	return c, true
}

// settle takes the result of a check.
func (s *stream) settle(c candidate, threshold float64, err error, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watched[c.key]
	var again bool
	switch {
	case err == nil:
		w.threshold, w.until = threshold, now.Add(thresholdLife)
		again = w.rate >= threshold // It can have risen during the check.
	case errors.Is(err, errOthersJob):
		again = now.Sub(w.at) < standBy
	default:
		s.metrics.failures.Inc()
		again = now.Sub(w.at) < patience
		if !again {
			s.metrics.abandoned.Inc()
		}
	}
	if again {
		s.lineUp(w, now)
	} else {
		w.rate = 0
	}
	l := s.lines[c.owner]
	if len(l.waiting) == 0 {
		delete(s.lines, c.owner)
		return
	}
	s.turns = append(s.turns, l)
}
