package giveway

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/testing/testkit"
)

func twoProcessors(goroutines int) *process {
	return newProcess(func() (int, int) { return goroutines, 2 })
}

func timeLoop(ctx context.Context, p *process, work time.Duration) time.Duration {
	var loop Loop
	began := time.Now()
	for range work / time.Millisecond {
		time.Sleep(time.Millisecond)
		loop.step(ctx, p)
	}
	return time.Since(began)
}

func TestOnlyLongWorkInACrowdIsSlowed(t *testing.T) {
	for _, c := range []struct {
		name        string
		work        time.Duration
		goroutines  int
		least, most time.Duration
	}{
		{"short work in a crowd", 15 * time.Millisecond, 3, 15 * time.Millisecond, 15 * time.Millisecond},
		{"long work alone", time.Second, 2, time.Second, time.Second},
		{"long work in a crowd", time.Second, 3, 3 * time.Second, 4 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			if took := timeLoop(t.Context(), twoProcessors(c.goroutines), c.work); took < c.least || took > c.most {
				t.Errorf("%s took %s", c.name, took)
			}
		})
	}
}

func TestTheProcessIsCrowdedOnlyWhileItsProcessorsAreBusy(t *testing.T) {
	becomes := func(want bool) {
		testkit.Eventually(t, func() error {
			if goroutines, processors := currentDemand(); (goroutines > processors) != want {
				return errors.New("not yet")
			}
			return nil
		})
	}
	becomes(false)
	var stop atomic.Bool
	defer stop.Store(true)
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for !stop.Load() {
				runtime.Gosched()
			}
		}()
	}
	becomes(true)
}
