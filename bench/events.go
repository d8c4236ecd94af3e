package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/app/client"
	"waypost/internal/base/retry"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	maxDeliveryMillis   = 250
	minDeliveriesPerSec = 2000
	changesPerSecond    = 100
	backlogEvents       = 20_000
	// hangingPath never answers.
	hangingPath = "/hang"
)

// sink is every webhook's receiver. It notes how old each event is when it arrives.
type sink struct {
	*httptest.Server

	mu   sync.Mutex
	ages []time.Duration
	last []byte
}

func newSink() *sink {
	s := new(sink)
	s.Server = httptest.NewServer(s)
	return s
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A part of one does not parse.
	var event struct{ Timestamp time.Time }
	switch {
	case r.URL.Path == hangingPath:
		<-r.Context().Done()
	case json.Unmarshal(body, &event) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ages, s.last = append(s.ages, time.Since(event.Timestamp)), body
	}
}

// take waits for a number of events, gives their ages, and starts afresh.
func (s *sink) take(ctx context.Context, count int) (ages []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ages == nil && retry.Pause(ctx, time.Millisecond) {
		s.mu.Lock()
		if len(s.ages) >= count {
			ages, s.ages = s.ages, nil
		}
		s.mu.Unlock()
	}
	if ages == nil {
		return nil, fmt.Errorf("wait for %d events: %w", count, ctx.Err())
	}
	return ages, nil
}

// measureEvents runs the embedded default, with its receivers and its load on the same cores.
func measureEvents(ctx context.Context, s *session) (rows []row, err error) {
	for _, measure := range []func(context.Context, *session, *rig.System, *sink) ([]row, error){measureOneWebhook, measureManyWebhooks} {
		measured, err := s.withSink(ctx, measure)
		rows = append(rows, measured...)
		if err != nil {
			return rows, err
		}
	}
	unused, err := measureUnusedNotifier(ctx, s)
	return append(rows, unused...), err
}

func (s *session) withSink(ctx context.Context, measure func(context.Context, *session, *rig.System, *sink) ([]row, error)) (_ []row, err error) {
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	receiver := newSink()
	defer receiver.Close()
	system, err := program.Serve(rig.Options{Args: []string{"--outbound-allow", "loopback"}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, system.Close()) }()
	return measure(ctx, s, system, receiver)
}

// creating makes links at a fixed rate, for each owner in turn.
func creating(ctx context.Context, owners ...*client.Client) *stream {
	return &stream{name: "creates", perSecond: changesPerSecond, senders: 32, send: func(i int) error {
		_, err := owners[i%len(owners)].Shorten(ctx, api.NewLink{LongURL: destination})
		return err
	}}
}

func measureOneWebhook(ctx context.Context, s *session, system *rig.System, receiver *sink) ([]row, error) {
	admin := system.Admin()
	webhook, err := admin.CreateWebhook(ctx, api.NewWebhook{URL: receiver.URL})
	if err != nil {
		return nil, err
	}
	progress("  one webhook, %d changes a second", changesPerSecond)
	creates, length := creating(ctx, admin), time.Duration(s.runs)*s.duration
	if err := runStreams(ctx, length, creates); err != nil {
		return nil, err
	}
	ages, err := receiver.take(ctx, creates.count(length))
	if err != nil {
		return nil, err
	}

	var rates, bareRates []float64
	for range s.runs {
		progress("  a backlog of %s events", grouped(backlogEvents))
		rate, err := drainBacklog(ctx, admin, webhook.ID, receiver)
		if err != nil {
			return nil, err
		}
		bare, err := postBare(ctx, receiver)
		if err != nil {
			return nil, err
		}
		rates, bareRates = append(rates, rate), append(bareRates, bare)
	}
	p99 := percentileOf(ages, 99)
	return []row{
		compared("From a change to its webhook, median, against the change's own answer", millis, percentileOf(ages, 50), creates.percentile(50)),
		compared("The same, p99", millis, p99, creates.percentile(99)).withTarget(fmt.Sprintf("< %d ms", maxDeliveryMillis), p99 < maxDeliveryMillis),
		compared("Deliveries a second to one webhook, against a bare HTTP client", grouped, median(rates), median(bareRates)).
			withTarget("≥ "+grouped(minDeliveriesPerSec), median(rates) >= minDeliveriesPerSec),
	}, nil
}

// drainBacklog makes links while the webhook is paused, so that it must read them from the log.
func drainBacklog(ctx context.Context, admin *client.Client, id string, receiver *sink) (perSecond float64, err error) {
	if _, err := admin.EditWebhook(ctx, id, api.WebhookEdit{Paused: new(true)}); err != nil {
		return 0, err
	}
	for range backlogEvents / largestBatch {
		if _, err := admin.Bulk(ctx, "create", slices.Repeat([]api.NewLink{{LongURL: destination}}, largestBatch)); err != nil {
			return 0, err
		}
	}
	retry.Pause(ctx, 5*time.Second) // The stores are still taking the links in.
	began := time.Now()
	if _, err := admin.EditWebhook(ctx, id, api.WebhookEdit{Paused: new(false)}); err != nil {
		return 0, err
	}
	_, err = receiver.take(ctx, backlogEvents)
	return backlogEvents / time.Since(began).Seconds(), err
}

// postBare sends the last event again and again, on as many connections as a webhook has.
func postBare(ctx context.Context, receiver *sink) (perSecond float64, err error) {
	const connections = 16
	receiver.mu.Lock()
	request := rig.Request{Method: http.MethodPost, Target: "/", Body: string(receiver.last)}
	receiver.mu.Unlock()
	began := time.Now()
	var posting errgroup.Group
	for range connections {
		posting.Go(func() (err error) {
			for i := 0; i < backlogEvents/connections && err == nil; i++ {
				_, err = rig.Send(ctx, receiver.URL, request)
			}
			return err
		})
	}
	if err := posting.Wait(); err != nil {
		return 0, err
	}
	_, err = receiver.take(ctx, backlogEvents)
	return backlogEvents / time.Since(began).Seconds(), err
}

// measureUnusedNotifier compares two idle processes, side by side.
func measureUnusedNotifier(ctx context.Context, s *session) (_ []row, err error) {
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	var systems []*rig.System
	for _, args := range [][]string{nil, {"--roles", "edge,writer,projector,analytics,console"}} {
		system, startErr := program.Serve(rig.Options{Args: args})
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, system.Close()) }()
		systems = append(systems, system)
	}
	var before, after [2]rig.Usage
	for _, usages := range []*[2]rig.Usage{&before, &after} {
		retry.Pause(ctx, idleTime)
		for i, system := range systems {
			usages[i], err = system.Process.Usage()
			if err != nil {
				return nil, err
			}
		}
	}
	percent := func(i int) float64 { return 100 * (after[i].CPU - before[i].CPU).Seconds() / idleTime.Seconds() }
	return []row{
		compared("Share of a core when idle, against no notifier", func(n float64) string { return fmt.Sprintf("%.2f%%", n) }, percent(0), percent(1)),
		compared("Memory then", mebibytes, float64(after[0].ResidentBytes), float64(after[1].ResidentBytes)),
	}, ctx.Err()
}
