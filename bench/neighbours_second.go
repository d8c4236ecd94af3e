package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	cachedPrefix, uncachedPrefix, editedPrefix = "cached", "uncached", "edited"
	lockedCode, limitedCode                    = "locked", "limited"
	// steadyLinks is how many links the cached visits, and the edits, are spread over.
	steadyLinks       = 20
	uncachedPerSecond = 30
	smallImportRows   = 5
	// callPatience is how long a call can take before it counts as failed.
	callPatience = 5 * time.Second
)

// steadyCalls is the second owner's traffic. i counts the calls of one kind in a turn.
var steadyCalls = []struct {
	name               string
	perSecond, senders int
	send               func(ctx context.Context, o *secondOwner, i int) error
}{
	{"cached visit", 100, 500, func(_ context.Context, o *secondOwner, i int) error {
		return expectStatus(http.StatusFound, o.visitors.visit(numberedCode(cachedPrefix, i%steadyLinks), ""))
	}},
	{"uncached visit", uncachedPerSecond, 150, func(_ context.Context, o *secondOwner, _ int) error {
		next := int(o.visited.Add(1)) - 1
		if next >= o.uncached {
			return errors.New("the benchmark has run out of unvisited links")
		}
		return expectStatus(http.StatusFound, o.visitors.visit(numberedCode(uncachedPrefix, next), ""))
	}},
	{"password visit", 15, 75, func(_ context.Context, o *secondOwner, _ int) error {
		return expectStatus(http.StatusSeeOther, o.visitors.visit(lockedCode, rightPassword))
	}},
	{"limited visit", 15, 75, func(_ context.Context, o *secondOwner, _ int) error {
		return expectStatus(http.StatusFound, o.visitors.visit(limitedCode, ""))
	}},
	{"create", 15, 8, func(ctx context.Context, o *secondOwner, _ int) error {
		_, err := o.api.Shorten(ctx, api.NewLink{LongURL: destination})
		return err
	}},
	{"edit", 15, 8, func(ctx context.Context, o *secondOwner, i int) error {
		title := fmt.Sprint("Title ", o.serial.Add(1))
		_, err := o.api.Edit(ctx, numberedCode(editedPrefix, i%steadyLinks), api.Edit{Title: &title})
		return err
	}},
	// One at a time, so that a slow moment does not push this owner past its own share of the slots.
	{"import", 15, 1, func(ctx context.Context, o *secondOwner, _ int) error {
		return importNumbered(ctx, o.api, fmt.Sprint("small", o.serial.Add(1)), smallImportRows)
	}},
	{"stats", 15, 4, func(ctx context.Context, o *secondOwner, i int) error {
		_, err := o.api.Stats(ctx, numberedCode(cachedPrefix, i%steadyLinks))
		return err
	}},
}

// secondOwner uses the server modestly, and never retries.
type secondOwner struct {
	api      *client.Client
	visitors *visitorPool
	// Of its uncached links, the first ones have been visited.
	uncached int
	visited  atomic.Int64
	// serial makes titles and codes differ.
	serial atomic.Int64
}

func newSecondOwner(system *rig.System, key string, uncached int) *secondOwner {
	return &secondOwner{api: pooledClient(system, key), visitors: newVisitorPool(system, 0), uncached: uncached}
}

// work makes every kind of call at its rate until stop is closed, which must not be before length has passed.
func (o *secondOwner) work(ctx context.Context, length time.Duration, stop <-chan struct{}) ([]callFigures, error) {
	// Calls that are still queued callPatience after the end fail at once.
	calling, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		<-stop
		time.AfterFunc(callPatience, giveUp)
	}()

	var mu sync.Mutex
	figures := make([]callFigures, len(steadyCalls))
	var streams []*stream
	for kind, call := range steadyCalls {
		send := func(i int) error {
			ctx, cancel := context.WithTimeout(calling, callPatience)
			defer cancel()
			if err := call.send(ctx, o, i); err != nil {
				mu.Lock()
				defer mu.Unlock()
				figures[kind].noteFailure(err)
			}
			return nil // A failure is counted, and the stream goes on.
		}
		streams = append(streams, &stream{name: call.name, perSecond: call.perSecond, senders: call.senders, send: send, stop: stop})
	}
	if err := runStreams(ctx, length+maxOvertime, streams...); err != nil {
		return nil, err
	}
	for kind, s := range streams {
		figures[kind].name = s.name
		figures[kind].made = len(s.latencies)
		figures[kind].p99 = undilutedP99(s.latencies, s.count(length))
	}
	return figures, nil
}

func (f *callFigures) noteFailure(err error) {
	if f.failed == 0 {
		f.firstFailure = err
	}
	f.failed++
}

// undilutedP99 is the worse p99: of all calls, or of those within the turn. A quiet overtime would otherwise hide a bad turn.
func undilutedP99(latencies []time.Duration, inTurn int) float64 {
	return max(percentileOf(latencies, 99), percentileOf(latencies[:min(inTurn, len(latencies))], 99))
}

func expectStatus(want, got int) error {
	if got != want {
		return fmt.Errorf("a visit got %s", statusName(got))
	}
	return nil
}
