//go:build servers

package chstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	"waypost/internal/testing/testkit"
)

func TestACancelledQueryStopsOnTheServer(t *testing.T) {
	f, name := newFixture(t), "endless_"+rand.Text()
	expectRunning := func(want uint64) {
		t.Helper()
		testkit.Eventually(t, func() error {
			var got uint64
			f.must(f.get(t.Context(), `SELECT count() FROM system.processes WHERE position(query, {name:String}) > 0 AND query_id != queryID()`,
				params{"name": name}, &got))
			if got != want {
				return fmt.Errorf("%d queries are running, want %d", got, want)
			}
			return nil
		})
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome := make(chan error, 1)
	go func() {
		// scan, because the time-out of get would end the query too.
		outcome <- f.scan(ctx, `SELECT sum(sleep(0.01)) AS `+name+` FROM system.numbers`, nil, []any{new(uint64)}, func() error { return nil })
	}()
	expectRunning(1)
	cancel()
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expectRunning(0)
}
