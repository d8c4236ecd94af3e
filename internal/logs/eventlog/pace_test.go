package eventlog

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALongerRestLastsUntilSomeoneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := Pace{Least: time.Second, Longer: func() time.Duration { return time.Minute }}
		awaited := make(chan struct{})
		time.AfterFunc(70*time.Second, func() { close(awaited) })
		for _, want := range []time.Duration{time.Minute, 10 * time.Second} {
			began := time.Now()
			pace.rest(t.Context(), began, awaited)
			if took := time.Since(began); took != want {
				t.Errorf("it rested for %s, not %s", took, want)
			}
		}
	})
}
