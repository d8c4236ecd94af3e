package eventlog_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

func TestAppendExpectsTheStripesLastSequence(t *testing.T) {
	origin := testmesh.New(t).Local
	for i, step := range []struct {
		stripe         eventlog.Stripe
		expected, want uint64
		err            error
	}{{1, 0, 1, nil}, {2, 0, 2, nil}, {1, 0, 0, eventlog.ErrConflict}, {1, 2, 0, eventlog.ErrConflict}, {1, 1, 3, nil}} {
		if got, err := eventlog.AppendLink(t.Context(), origin, step.stripe, step.expected, nil); got != step.want || !errors.Is(err, step.err) {
			t.Fatalf("step %d: got %d, %v", i, got, err)
		}
	}
}

func TestLogsRefuseAnotherSecret(t *testing.T) {
	if err := eventlog.Ensure(t.Context(), testmesh.New(t).Mesh, "other"); !errors.Is(err, eventlog.ErrOtherSecret) {
		t.Fatalf("got %v", err)
	}
}

func TestFollowMissesNothingWhenItsConsumerIsLost(t *testing.T) {
	origin := testmesh.New(t).Local
	var seen atomic.Uint64
	seen.Store(2)
	testkit.Run(t, func(ctx context.Context) error {
		return eventlog.Follow(ctx, testkit.Logger(t), origin, eventlog.Control, 2, func(batch []eventlog.Message) error {
			for _, message := range batch {
				if want := seen.Add(1); message.Sequence != want || string(message.Data) != fmt.Sprint(want) {
					return fmt.Errorf("got %v, want %d", message, want)
				}
			}
			return nil
		})
	})
	stream, err := origin.Copy.Stream(t.Context(), string(eventlog.Control))
	if err != nil {
		t.Fatal(err)
	}
	for last := range uint64(60) {
		if _, err := eventlog.AppendControl(t.Context(), origin, last, fmt.Append(nil, last+1)); err != nil {
			t.Fatal(err)
		}
		if (last+1)%20 != 0 {
			continue
		}
		testkit.Eventually(t, func() error {
			if seen.Load() != last+1 {
				return fmt.Errorf("at %d of %d", seen.Load(), last+1)
			}
			return nil
		})
		for name := range stream.ConsumerNames(t.Context()).Name() {
			_ = stream.DeleteConsumer(t.Context(), name)
		}
	}
}

func TestABatchGivesEachItsOwnResult(t *testing.T) {
	batcher := &eventlog.Batcher{Origin: testmesh.New(t).Local}
	for round, conflicting := range []int{-1, 7} {
		var appending sync.WaitGroup
		for i := range 40 {
			appending.Go(func() {
				stripe, data := eventlog.Stripe(40*round+i), fmt.Append(nil, round, i)
				if i == conflicting {
					stripe = 0 // The first round has written to it.
				}
				sequence, err := batcher.Append(t.Context(), stripe, 0, data)
				if i == conflicting && errors.Is(err, eventlog.ErrConflict) {
					return
				}
				if stored, _ := eventlog.Get(t.Context(), batcher.Origin, eventlog.Links, sequence); i == conflicting || stored == nil || string(stored.Data) != string(data) {
					t.Errorf("%s got %d, %v", data, sequence, err)
				}
			})
		}
		appending.Wait()
	}
}

func TestAReadEndsWhenItsClicksHaveExpired(t *testing.T) {
	region := testmesh.New(t)
	clicks, err := region.Local.Copy.Stream(t.Context(), string(eventlog.Clicks))
	if err == nil {
		err = errors.Join(eventlog.PublishClicks(t.Context(), region.Local, "a", []byte("a")), clicks.Purge(t.Context()))
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = eventlog.Read(ctx, testkit.Logger(t), region.Local, eventlog.Clicks, 0, 1, func([]eventlog.Message) error { return errors.New("got a message") })
	if err != nil {
		t.Error(err)
	}
}
