package spikes

import (
	"maps"
	"math"
	"sync"
	"time"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

const (
	// maxAge is how far a batch's time may be from now. An older one tells nothing of the present.
	maxAge = 30 * time.Second
	// maxBatches bounds the names of batches that are kept to tell a repeat. An edge sends two a second.
	maxBatches = 1 << 17

	// maxWatched bounds the links that are counted exactly.
	maxWatched = 1 << 16
	// watchFrom is the clicks in a window from which a link is counted exactly.
	watchFrom = 4
	// An owner with this many watched links needs half of a spike's clicks for another, which keeps room for its busiest.
	manyWatched = maxWatched / 16
)

// stream picks candidates from the click batches, and lines them up for their checks. It does no I/O
// and reads no clock. It is safe for concurrent use.
type stream struct {
	least   float64
	metrics *metrics

	mu      sync.Mutex
	sweptAt time.Time
	batches map[batchName]time.Time
	sieve   *sieve
	watched map[link.Key]*watched
	// held counts the watched links of each owner.
	held map[string]int
	// lines has the owners whose candidates wait or are being checked. turns lists those that only wait.
	lines map[string]*line
	turns []*line
}

type batchName struct{ boot, counter uint64 }

// watched is a link that has had several clicks lately.
type watched struct {
	// candidate has a rate from when the link joins a line until its check is done.
	candidate
	dueAt time.Time
	// clicks is a ring of the seconds up to newest.
	clicks [windowSeconds]uint64
	newest int64
	// Its last check found that a rate below threshold is no news. That holds until a time.
	threshold float64
	until     time.Time
}

func newStream(least float64, metrics *metrics) *stream {
	return &stream{
		least: least, metrics: metrics, batches: map[batchName]time.Time{}, sieve: newSieve(),
		watched: map[link.Key]*watched{}, held: map[string]int{}, lines: map[string]*line{},
	}
}

// observe counts a batch's people, and reports whether there is a new candidate.
func (s *stream) observe(batch *pb.FeedBatch, now time.Time) (news bool) {
	if len(batch.GetTallies()) == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.sweptAt).Abs() >= window {
		s.sweep(now)
	}
	at := batch.GetFlushedAt().AsTime()
	if !s.isFresh(batchName{batch.GetBootId(), batch.GetCounter()}, at, now) {
		return false
	}
	// An edge that has stood still flushes the clicks of earlier minutes at once.
	oldestMinute := at.Add(-window).Unix() / 60
	second := min(at.Unix(), now.Unix())
	for _, tally := range batch.GetTallies() {
		if tally.GetClicks() == 0 || tally.GetMinute() < oldestMinute {
			continue
		}
		w := s.watch(tally)
		if w != nil && s.consider(w, w.add(second, tally.GetClicks()), now) {
			news = true
		}
	}
	return news
}

func (s *stream) isFresh(name batchName, at, now time.Time) bool {
	_, repeated := s.batches[name]
	switch {
	case repeated:
		s.metrics.repeatedBatches.Inc()
	case now.Sub(at).Abs() > maxAge:
		s.metrics.oldBatches.Inc()
	case len(s.batches) == maxBatches:
		s.metrics.excessBatches.Inc()
	default:
		s.batches[name] = at
		return true
	}
	return false
}

// watch gives nil for a link that is too quiet to count exactly, or has no room.
func (s *stream) watch(tally *pb.FeedTally) *watched {
	key, owner := link.KeyOf(tally.GetKey()), tally.GetOwner()
	if w := s.watched[key]; w != nil {
		return w
	}
	// The clicks from before a link is watched are not counted, so they must be a small part of a spike's.
	clicks := float64(s.sieve.add(key, tally.GetClicks()))
	if clicks < min(watchFrom, clicksOf(s.least)/10) {
		return nil
	}
	held := s.held[owner]
	if held >= manyWatched && clicks < min(clicksOf(s.least)/2, math.MaxUint8) {
		return nil
	}
	// Nobody takes more than is left, so the room runs out for the largest owner first.
	if held >= maxWatched-len(s.watched) {
		s.metrics.crowdedTallies.Inc()
		return nil
	}
	w := &watched{candidate: candidate{key: key, owner: owner}}
	s.watched[key] = w
	s.held[owner]++
	return w
}

// add counts the clicks of a second, unless that is before the window. It gives the window's rate.
func (w *watched) add(second int64, clicks uint64) float64 {
	for next := max(w.newest, second-windowSeconds) + 1; next <= second; next++ {
		w.clicks[next%windowSeconds] = 0
	}
	w.newest = max(w.newest, second)
	if second > w.newest-windowSeconds {
		w.clicks[second%windowSeconds] += clicks
	}
	var sum uint64
	for _, count := range w.clicks {
		sum += count
	}
	return rateOf(float64(sum))
}

// consider reports whether the rate has made the link a candidate.
func (s *stream) consider(w *watched, rate float64, now time.Time) bool {
	if rate < s.least || rate <= w.rate || rate < w.threshold && now.Before(w.until) {
		return false
	}
	isNew := w.rate == 0
	w.rate, w.at = rate, now
	if isNew {
		s.metrics.candidates.Inc()
		s.lineUp(w, now)
	}
	return isNew
}

// sweep forgets what is no longer needed.
func (s *stream) sweep(now time.Time) {
	s.sweptAt = now
	s.sieve.reset()
	maps.DeleteFunc(s.batches, func(_ batchName, at time.Time) bool { return now.Sub(at).Abs() > maxAge })
	windowStart := now.Add(-window).Unix()
	for key, w := range s.watched {
		if w.rate > 0 || w.newest > windowStart || now.Before(w.until) {
			continue
		}
		delete(s.watched, key)
		s.held[w.owner]--
		if s.held[w.owner] == 0 {
			delete(s.held, w.owner)
		}
	}
	s.metrics.watched.Set(float64(len(s.watched)))
}
