package main

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStallCountsAgainstEveryRequestThatItDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stream{perSecond: 100, senders: 1, send: func(i int) error {
			if i == 0 {
				time.Sleep(time.Second)
			}
			return nil
		}}
		if err := runStreams(t.Context(), time.Second, s); err != nil {
			t.Fatal(err)
		}
		if p50, p99 := s.percentile(50), s.percentile(99); p50 != 500 || p99 != 990 {
			t.Errorf("p50 is %v and p99 %v, want 500 and 990", p50, p99)
		}
	})
}

func TestOneFailedRequestFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := errors.New("503")
		s := &stream{perSecond: 100, senders: 4, send: func(i int) error { return map[int]error{99: refusal}[i] }}
		if err := runStreams(t.Context(), time.Second, s); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAStoppedStreamKeepsOnlyWhatWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop := make(chan struct{})
		time.AfterFunc(995*time.Millisecond, func() { close(stop) })
		s := &stream{perSecond: 100, senders: 1, stop: stop, send: func(int) error { return nil }}
		if err := runStreams(t.Context(), time.Minute, s); err != nil || len(s.latencies) != 101 {
			t.Errorf("%d requests: %v", len(s.latencies), err)
		}
	})
}
