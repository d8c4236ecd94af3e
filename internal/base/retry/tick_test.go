package retry

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLoopsThatBeginApartTickTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(started)) // The bubble's clock begins in the past.
		ticked := make(chan time.Duration)
		for _, late := range []time.Duration{0, 70 * time.Millisecond, 499 * time.Millisecond} {
			go func() {
				time.Sleep(late)
				Tick(t.Context(), 500*time.Millisecond)
				ticked <- time.Since(started)
			}()
		}
		for range 3 {
			if at := <-ticked; at != 500*time.Millisecond {
				t.Errorf("ticked at %s", at)
			}
		}
	})
}
