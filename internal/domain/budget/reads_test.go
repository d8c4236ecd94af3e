package budget_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"waypost/internal/domain/budget"
	"waypost/internal/domain/problem"
)

// newReads has one slot in all, and gives each owner a quarter of the time and a second of savings.
func newReads() *budget.Reads {
	budgets := budget.New(map[string]float64{budget.ReadTime.Name: float64(time.Second / 4), budget.ReadsAtOnce.Name: 1})
	return budgets.Reads(budgets.Rate(budget.ReadTime, 4*time.Second), 1)
}

func taking(length time.Duration) func() error {
	return func() error {
		time.Sleep(length)
		return nil
	}
}

func TestExpensiveReadsWaitAndLeaveTheSlotToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := newReads()
		outcomes := make([]error, 60)
		var all sync.WaitGroup
		for i := range outcomes {
			all.Go(func() { outcomes[i] = reads.Do(t.Context(), "ana", taking(2*time.Second)) })
		}
		time.Sleep(3 * time.Second) // Ana is now waiting out her debt.
		asked := time.Now()
		if err := reads.Do(t.Context(), "bo", taking(0)); err != nil || time.Since(asked) != 0 {
			t.Errorf("bo got %v after %s", err, time.Since(asked))
		}
		all.Wait()
		served := 0
		for _, err := range outcomes {
			if err == nil {
				served++
			} else if refusal := problem.As(err); refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter <= 0 {
				t.Errorf("ana got %v", err)
			}
		}
		if served != 2 {
			t.Errorf("ana was served %d times, want 2", served)
		}
	})
}

func TestThousandsOfCheapReadsAreAllServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := newReads()
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				for range 50 {
					if err := reads.Do(t.Context(), "ana", taking(2*time.Millisecond)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
	})
}

func TestAnAbandonedReadIsChargedAndAnOutageIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := newReads()
		_ = reads.Do(t.Context(), "ana", func() error {
			time.Sleep(time.Minute)
			return errors.New("the store is away")
		})
		ctx, abandon := context.WithCancel(t.Context())
		err := reads.Do(ctx, "ana", func() error {
			time.Sleep(5 * time.Second)
			abandon()
			return ctx.Err()
		})
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("after an outage: %v", err)
		}
		err = reads.Do(t.Context(), "ana", taking(0))
		if problem.Status(err) != http.StatusTooManyRequests || !strings.Contains(err.Error(), "--read-time") {
			t.Errorf("after an abandoned read: %v", err)
		}
	})
}
