package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// stream is one kind of request at a fixed rate. Each is timed from when it was due, so that a
// server which stalls cannot hide it by slowing the senders down.
type stream struct {
	name      string
	perSecond int
	senders   int
	send      func(i int) error
	// stop, once it is closed, ends the stream early. Requests that were due by then are still sent.
	stop <-chan struct{}

	latencies []time.Duration
}

func (s *stream) count(length time.Duration) int { return int(length.Seconds() * float64(s.perSecond)) }

// runStreams ends at the first failed request.
func runStreams(ctx context.Context, length time.Duration, streams ...*stream) error {
	// Bounds a run whose server cannot keep up.
	ctx, cancel := context.WithTimeout(ctx, 2*length+10*time.Second)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, s := range streams {
		group.Go(func() error { return s.run(ctx, start, s.count(length)) })
	}
	return group.Wait()
}

func (s *stream) run(ctx context.Context, start time.Time, count int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.latencies = make([]time.Duration, count)
	due := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second / time.Duration(s.perSecond)) }
	queue := make(chan int, count)
	var sending sync.WaitGroup
	for range s.senders {
		sending.Go(func() {
			for i := range queue {
				if ctx.Err() != nil {
					return
				}
				if err := s.send(i); err != nil {
					fail(err)
				}
				s.latencies[i] = time.Since(due(i))
			}
		})
	}
	queued := 0
	for ; queued < count && ctx.Err() == nil && !s.stopped(); queued++ {
		time.Sleep(time.Until(due(queued)))
		queue <- queued
	}
	close(queue)
	sending.Wait()
	s.latencies = s.latencies[:queued]
	if err := context.Cause(ctx); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

func (s *stream) stopped() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

func (s *stream) percentile(p float64) float64 { return percentileOf(s.latencies, p) }

// percentileOf is in milliseconds, by nearest rank.
func percentileOf(latencies []time.Duration, p float64) float64 {
	sorted := slices.Sorted(slices.Values(latencies))
	return sorted[int(math.Ceil(p*float64(len(sorted))/100))-1].Seconds() * 1000
}
