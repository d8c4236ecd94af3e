package edge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"waypost/edge/internal/cache"
	"waypost/internal/domain/budget"
	"waypost/internal/domain/link"
)

const rightPassword = "sesame"

// door checks passwords with a stand-in for Argon2id, which takes time on the bubble's clock.
type door struct {
	*passwords
	hashes atomic.Int64
}

func newDoor() *door {
	d := &door{passwords: newPasswords(budget.New(nil))}
	d.matches = func(_ context.Context, _, _, given string) (bool, error) {
		d.hashes.Add(1)
		time.Sleep(time.Millisecond)
		return given == rightPassword, nil
	}
	return d
}

func (d *door) try(code string, client int, given string) string {
	l := &cache.Link{Key: link.Key{Code: code}, Owner: "ann", Extras: &cache.Extras{PasswordHash: "hash of " + code}}
	right, err := d.check(l, netip.AddrFrom4([4]byte{10, byte(client >> 16), byte(client >> 8), byte(client)}), given)
	switch {
	case errors.Is(err, errGuessing):
		return "refused"
	case err != nil:
		return err.Error()
	case right:
		return "right"
	}
	return "wrong"
}

func expectAtOnce(t *testing.T, count int, try func(i int) string, want map[string]int) {
	t.Helper()
	outcomes := map[string]int{}
	var mu sync.Mutex
	var trying sync.WaitGroup
	for i := range count {
		trying.Go(func() {
			outcome := try(i)
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome]++
		})
	}
	trying.Wait()
	if !maps.Equal(outcomes, want) {
		t.Errorf("got %v, want %v", outcomes, want)
	}
}

func TestACrowdFromOneAddressCostsOneHashAndNoGuesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		expectAtOnce(t, 1000, func(int) string { return d.try("party", 1, rightPassword) }, map[string]int{"right": 1000})
		expectAtOnce(t, 20, func(int) string { return d.try("party", 1, "typo") }, map[string]int{"wrong": 5, "refused": 15})
		if got := d.hashes.Load(); got != 1 {
			t.Errorf("%d hashes", got)
		}
	})
}

func TestAGuesserPastALimitLearnsNothing(t *testing.T) {
	for name, limit := range map[string]struct {
		guess   func(i int) (code string, client int)
		allowed int
	}{
		"one client on one link":   {func(int) (string, int) { return "0", 0 }, 5},
		"many clients on one link": {func(i int) (string, int) { return "0", i }, 120},
		"one client on many links": {func(i int) (string, int) { return fmt.Sprint(i), 0 }, 60},
	} {
		for _, remembered := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				d := newDoor()
				try := func(i int, given string) string {
					code, client := limit.guess(i)
					if remembered {
						d.memory.Keep("hash of "+code, rightPassword)
					}
					return d.try(code, client, given)
				}
				answered := 0
				for i := range 200 {
					if try(i, fmt.Sprint("guess", i)) == "wrong" {
						answered++
					}
				}
				lucky := try(200, rightPassword)
				time.Sleep(time.Minute)
				later := try(200, rightPassword)
				if answered != limit.allowed || lucky != "refused" || later != "right" {
					t.Errorf("%s, remembered %t: %d guesses answered; the right one is %s, and later %s", name, remembered, answered, lucky, later)
				}
			})
		}
	}
}

func TestGuessersShutOutNoOtherLinkOrClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		for client := range 3000 {
			code := fmt.Sprint("guessed", client/30)
			d.memory.Keep("hash of "+code, rightPassword)
			for range 5 {
				d.try(code, client, "guess")
			}
		}
		expectAtOnce(t, 500, func(i int) string { return d.try(fmt.Sprint("quiet", i), 5000+i, rightPassword) }, map[string]int{"right": 500})
		if slowed := d.budgets.Slowed(); len(slowed) != 1 || slowed[0].Owner != "ann" || slowed[0].Limit != budget.WrongPasswords {
			t.Errorf("the record has %+v", slowed)
		}
	})
}
