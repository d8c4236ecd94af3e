package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"waypost/bench/faults/check"
	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	feedReader    = "the feed's reader"
	readFeedEvery = 250 * time.Millisecond
	// Pages are small during the faults, so that cursors often lie inside a batch. The last ones are
	// large, since the final visits to every link add thousands of events at once.
	smallPage, largePage = "25", "500"
)

// followers are a webhook in each region, whose receiver fails a third of the time, and a reader of
// the feed, who moves to the next region with each step.
type followers struct {
	receivers map[string]*rig.Receiver
	reader    rig.FeedReader
	// stopReading returns once the reader has stopped.
	stopReading func()
}

func failAThird(http.ResponseWriter, rig.Event) int {
	if rand.IntN(3) == 0 {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

// follow must come before the first link is made. Close the followers, also after an error.
func (r *run) follow(ctx context.Context) (*followers, error) {
	reading, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	f := &followers{receivers: map[string]*rig.Receiver{}, stopReading: func() {
		cancel()
		reader.Wait()
	}}
	for _, in := range r.regions {
		receiver := rig.NewReceiver()
		f.receivers["the webhook of "+in.Name] = receiver
		receiver.AnswerWith(failAThird)
		if _, err := receiver.Subscribe(ctx, in.entrances[0].api, api.NewWebhook{}); err != nil {
			return f, fmt.Errorf("add a webhook in %s: %w", in.Name, err)
		}
	}
	reader.Go(func() {
		for retry.Pause(reading, readFeedEvery) {
			_ = f.readFeed(reading, r.regionOfReader(), smallPage) // A fault can stop any read. The last one must succeed.
		}
	})
	return f, nil
}

func (r *run) regionOfReader() (in *region) {
	r.note(func(h *check.History) { in = r.regions[h.Steps%len(r.regions)] })
	return in
}

func (f *followers) readFeed(ctx context.Context, in *region, limit string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return f.reader.CatchUp(ctx, in.entrances[0].api, client.Param("limit", limit))
}

// awaitFollowers fills in History.Followers once they have all that History.Final holds, or have had their time.
func (r *run) awaitFollowers(ctx context.Context, f *followers) (readErr error) {
	f.stopReading()
	_ = eventually(ctx, func() error { // The check reports what is still missing.
		readErr = f.readFeed(ctx, r.regionOfReader(), largePage)
		r.history.Followers = map[string][]check.Notice{feedReader: noticesOf(f.reader.Events)}
		for name, receiver := range f.receivers {
			r.history.Followers[name] = noticesOf(receiver.Taken())
		}
		return errors.Join(readErr, errors.Join(check.EventsLeave(&r.history)...))
	})
	for _, receiver := range f.receivers {
		r.history.Refused += receiver.Attempts() - len(receiver.Taken())
	}
	return readErr
}

func noticesOf(events []rig.Event) (notices []check.Notice) {
	for _, event := range events {
		data := event.Data
		notices = append(notices, check.Notice{ID: event.ID, Type: event.Type, Code: data.Code, Version: data.Version, URL: data.LongURL, Clicks: data.Clicks})
	}
	return notices
}

func (f *followers) close() {
	f.stopReading()
	for _, receiver := range f.receivers {
		receiver.Close()
	}
}
