package giveway

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestACostlyStepWaitsOnlyForAnotherOwnersQuickRequestOnAFullMachine(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		requestOf              string
		lasts, patience        time.Duration
		goroutines, processors int
		want                   time.Duration
	}{
		"another owner's request":     {"bo", 30 * ms, time.Second, 2, 2, 30 * ms},
		"on one processor":            {"bo", 30 * ms, time.Second, 2, 1, 30 * ms},
		"its own owner's request":     {"ana", 30 * ms, time.Second, 2, 2, 0},
		"with an idle processor":      {"bo", 30 * ms, time.Second, 2, 4, 0},
		"a request that is not quick": {"bo", time.Minute, time.Second, 2, 2, quickFor},
		"a step with little patience": {"bo", 30 * ms, 9 * ms, 2, 2, 9 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			p := newProcess(func() (int, int) {
				if time.Since(began) >= min(c.lasts, quickFor) {
					return 1, c.processors
				}
				return c.goroutines, c.processors
			})
			time.AfterFunc(c.lasts, p.quick(c.requestOf))
			p.awaitGap(For(t.Context(), "ana"), c.patience)
			if took := time.Since(began); took < c.want || took > c.want+lookEvery || c.want == 0 && took > 0 {
				t.Errorf("%s: it waited %s, not %s", name, took, c.want)
			}
			time.Sleep(time.Hour)
			if owner, found := p.otherQuickOwner(""); found {
				t.Errorf("%s: %s's request is still under way", name, owner)
			}
		})
	}
}

func TestLongWorkSharesAQuarterOfAProcessorAndNeverStarves(t *testing.T) {
	const work = 200 * time.Millisecond
	for _, pieces := range []int{1, 6} {
		synctest.Test(t, func(t *testing.T) {
			p := twoProcessors(2)
			var done atomic.Bool
			var requests, working sync.WaitGroup
			requests.Go(func() {
				for !done.Load() {
					end := p.quick("bo")
					time.Sleep(10 * time.Millisecond)
					end()
				}
			})
			began := time.Now()
			for range pieces {
				working.Go(func() { timeLoop(t.Context(), p, work) })
			}
			working.Wait()
			took := time.Since(began)
			done.Store(true)
			requests.Wait()

			// Pieces that are waiting for a gap do not count as sharing, so the quarter is not exact.
			least := time.Duration(pieces) * 3 * (work - shortWork)
			most := time.Duration(pieces*slowdown+gapFactor+2) * work
			if took < least || took > most {
				t.Errorf("%d pieces took %s, not %s to %s", pieces, took, least, most)
			}
		})
	}
}

func TestAnOwnersOwnRequestsDoNotHideAnotherOwnersDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := twoProcessors(2)
		p.noteHeldUp("ana")
		if p.contended("ana") || !p.contended("bo") {
			t.Error("one owner's delay must count for the others alone")
		}
		p.noteHeldUp("bo")
		p.noteHeldUp("bo")
		if !p.contended("ana") || !p.contended("bo") {
			t.Error("each of two owners must see the other's delay")
		}
		time.Sleep(contendedFor)
		if p.contended("") {
			t.Error("the delays were not forgotten")
		}
	})
}

func TestWorkWithADeadlineGivesWayForOnlyPartOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := twoProcessors(2)
		p.count("bo", 1)
		ctx, cancel := context.WithTimeout(For(t.Context(), "ana"), 15*time.Second)
		defer cancel()
		const work = 5 * time.Second
		took := timeLoop(ctx, p, work)
		if yielded := Yielded(ctx); yielded < time.Second || yielded > 2*time.Second || took != work+yielded {
			t.Errorf("it took %s, and counts %s as given way", took, yielded)
		}
	})
}
