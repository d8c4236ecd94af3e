package budget

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/problem"
)

var things = Limit{Name: "things", What: "things", Value: 10}

func TestARateSlowsOnlyTheOwnerWhoSpends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budgets := New(nil)
		rate, began := budgets.Rate(things, time.Second), time.Now()
		for range 30 {
			if err := rate.Spend(t.Context(), "ana", 1, time.Minute); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began).Round(time.Millisecond); took != 2*time.Second {
			t.Errorf("30 things at 10 a second, with 10 saved, took %s", took)
		}
		refusal := problem.As(rate.Spend(t.Context(), "ana", 5, 0))
		if refusal == nil || refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter.Round(time.Millisecond) != 500*time.Millisecond ||
			!strings.Contains(refusal.Message, "10 things (--things)") {
			t.Errorf("without patience: %+v", refusal)
		}
		if err := rate.Spend(t.Context(), "bo", 10, 0); err != nil {
			t.Errorf("another owner: %v", err)
		}
		if got := budgets.Slowed(); len(got) != 1 || got[0].Owner != "ana" || got[0].Delayed != 20 || got[0].Refused != 1 {
			t.Errorf("recorded %+v", got)
		}
		time.Sleep(recordLife + time.Second)
		if got := budgets.Slowed(); len(got) != 0 {
			t.Errorf("still recorded: %+v", got)
		}
	})
}

func TestACostAboveTheSavingsLeavesADebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rate, began := New(map[string]float64{"things": 100}).Rate(things, time.Second), time.Now()
		if err := rate.Spend(t.Context(), "ana", 300, 0); err != nil {
			t.Fatal(err)
		}
		rate.Charge("ana", 100)
		if err := rate.Spend(t.Context(), "ana", 0, time.Minute); err != nil || time.Since(began) != 3*time.Second {
			t.Errorf("out of debt after %s: %v", time.Since(began), err)
		}
	})
}

func TestMemoryFollowsTheActiveOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budgets := New(nil)
		rate, queue := budgets.Rate(things, time.Second), budgets.Queue(things, 1, 1)
		for i := range 5000 {
			owner := fmt.Sprint(i)
			rate.Charge(owner, 1)
			budgets.Note(owner, things, Delayed)
			leave, _ := queue.Enter(t.Context(), owner, 1)
			leave()
			time.Sleep(10 * time.Millisecond)
		}
		if len(rate.buckets) > 100 || len(queue.owners) > 0 || len(budgets.Slowed()) != maxRecords {
			t.Errorf("%d buckets, %d holders, %d records", len(rate.buckets), len(queue.owners), len(budgets.Slowed()))
		}
	})
}

func TestOwnersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := New(map[string]float64{"things": 1}).Queue(things, 1, 10)
		served := make(chan string, 7)
		for _, owner := range strings.Fields("ana ana ana ana bo bo cy") {
			go func() {
				leave, _ := queue.Enter(t.Context(), owner, 1)
				served <- owner
				time.Sleep(time.Second)
				leave()
			}()
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		var order []string
		for len(served) > 0 {
			order = append(order, <-served)
		}
		slices.Sort(order[1:3])
		if got := strings.Join(order, " "); got != "ana bo cy ana bo ana ana" {
			t.Errorf("served %s", got)
		}
	})
}

func TestAnOwnerHoldsOnlyItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := New(nil).Queue(things, 2, 1)
		enter := func(owner string, size int) int {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := queue.Enter(ctx, owner, size)
			return problem.Status(err)
		}
		if got := enter("ana", 1000); got != http.StatusOK {
			t.Errorf("more than a share, alone: %d", got)
		}
		waited := make(chan int)
		go func() { waited <- enter("ana", 1) }()
		synctest.Wait()
		began := time.Now()
		if full, other := enter("ana", 1), enter("bo", 10); full != http.StatusTooManyRequests || other != http.StatusOK || time.Since(began) > 0 {
			t.Errorf("a full line: %d, another owner: %d, after %s", full, other, time.Since(began))
		}
		if got := <-waited; got != http.StatusTooManyRequests {
			t.Errorf("behind its own work: %d", got)
		}
		if got := enter("cy", 1); got != http.StatusServiceUnavailable {
			t.Errorf("behind everyone's work: %d", got)
		}
	})
}

func TestEntriesCountThoseWhoHoldAndThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := New(nil).Queue(things, 2, 5)
		for range 3 {
			go func() {
				leave, _ := queue.Enter(t.Context(), "ana", 4)
				time.Sleep(time.Second)
				leave()
			}()
		}
		for _, want := range []int{3, 1, 0} {
			synctest.Wait()
			if got := queue.Entries("ana"); got != want || queue.Entries("bo") != 0 {
				t.Errorf("%d entries, want %d", got, want)
			}
			time.Sleep(time.Second)
		}
	})
}
