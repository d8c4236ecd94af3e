package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

const (
	// recovery is the patience for what follows a fault: elections, leases and reconnects add up.
	recovery = 2 * time.Minute

	brisk, steady = 20 * time.Millisecond, 200 * time.Millisecond
	maxRounds     = 30_000
	maxTraffic    = 10 * time.Minute
)

// recovers polls until holds returns nil.
func recovers(t *testing.T, holds func() error) {
	t.Helper()
	for giveUp := time.Now().Add(recovery); ; time.Sleep(50 * time.Millisecond) {
		if err := holds(); err == nil {
			return
		} else if time.Now().After(giveUp) {
			t.Fatalf("still, after %s: %v", recovery, err)
		}
	}
}

// traffic repeats a request in the background. Any failure fails the test.
type traffic struct {
	t      *testing.T
	what   string
	rounds atomic.Uint64
	// end waits for the round under way, and returns how many succeeded.
	end func() uint64
}

func keepDoing(t *testing.T, what string, pause time.Duration, do func(round int) error) *traffic {
	load, stop := &traffic{t: t, what: what}, make(chan struct{})
	var running sync.WaitGroup
	var failures uint64
	running.Go(func() {
		giveUp := time.Now().Add(maxTraffic)
		for round := 0; round < maxRounds && time.Now().Before(giveUp); round++ {
			if err := do(round); err != nil && t.Context().Err() == nil {
				failures++
				if failures <= 3 {
					t.Errorf("%s, at %s: %v", what, time.Now().Format(time.StampMilli), err)
				}
			}
			load.rounds.Add(1)
			select {
			case <-stop:
				return
			case <-time.After(pause):
			}
		}
		t.Errorf("%s ran out before the test ended", what)
	})
	load.end = sync.OnceValue(func() uint64 {
		close(stop)
		running.Wait()
		if failures > 0 {
			t.Errorf("%s: %d of %d failed", what, failures, load.rounds.Load())
		}
		return load.rounds.Load() - failures
	})
	t.Cleanup(func() { load.end() })
	return load
}

// flow waits for each load to make ten more rounds, so that no stage passes without traffic.
func flow(loads ...*traffic) {
	var goals []uint64
	for _, load := range loads {
		goals = append(goals, load.rounds.Load()+10)
	}
	for i, load := range loads {
		load.t.Helper()
		recovers(load.t, func() error {
			if load.rounds.Load() < goals[i] {
				return errors.New(load.what + " make no progress")
			}
			return nil
		})
	}
}

// answers visits a link, and reports any other status.
func answers(t *testing.T, edge *rig.System, code string, statuses ...int) error {
	response, err := edge.Visit(t.Context(), rig.Request{Target: "/" + code})
	if err == nil && !slices.Contains(statuses, response.Status) {
		return fmt.Errorf("/%s answered %d, want %v", code, response.Status, statuses)
	}
	return err
}

// redirects visits a link, and reports anything but a redirect to its destination.
func redirects(t *testing.T, edge *rig.System, link *api.Link) error {
	response, err := edge.Visit(t.Context(), rig.Request{Target: "/" + link.Code})
	if err == nil && (response.Status != http.StatusFound || response.Location() != link.LongURL) {
		return fmt.Errorf("/%s answered %d to %q, want 302 to %q", link.Code, response.Status, response.Location(), link.LongURL)
	}
	return err
}

func (u *user) keepClicking(edge *rig.System, links ...*api.Link) *traffic {
	return keepDoing(u.t, "clicks", brisk, func(round int) error { return redirects(u.t, edge, links[round%len(links)]) })
}

// keepCreating makes plain links, without retries, and visits each at once.
func (u *user) keepCreating(made *[]*api.Link) *traffic {
	return keepDoing(u.t, "creates", steady, func(int) error {
		link, err := u.Shorten(u.t.Context(), api.NewLink{LongURL: unique(somewhere)})
		if err != nil {
			return err
		}
		*made = append(*made, link)
		return redirects(u.t, u.system, link)
	})
}

// several makes links with different destinations.
func (u *user) several(count int) (links []*api.Link) {
	u.t.Helper()
	for range count {
		links = append(links, u.create(api.NewLink{LongURL: unique(somewhere)}))
	}
	return links
}

// reachesTotal waits for exactly this many clicks, in the total and in a breakdown. It rides out errors.
func (u *user) reachesTotal(code string, want uint64) {
	u.t.Helper()
	recovers(u.t, func() error {
		stats, err := u.Stats(u.t.Context(), code, client.Param("window", "all"))
		if err != nil {
			return err
		}
		if stats.Clicks > want {
			u.t.Fatalf("%d clicks were counted, but only %d made", stats.Clicks, want)
		}
		if stats.Clicks < want {
			return fmt.Errorf("%d clicks, want %d", stats.Clicks, want)
		}
		browsers := stats.Breakdowns["browser"]
		if len(browsers) != 1 || browsers[0].Clicks != want {
			return fmt.Errorf("the browsers are %+v, want one with %d clicks", browsers, want)
		}
		return nil
	})
}

// listsAll waits until the user's list holds exactly these links, in any order.
func (u *user) listsAll(links []*api.Link) {
	u.t.Helper()
	var want []string
	for _, link := range links {
		want = append(want, link.Code)
	}
	slices.Sort(want)
	recovers(u.t, func() error {
		if got := slices.Sorted(slices.Values(u.codes())); !slices.Equal(got, want) {
			return fmt.Errorf("the list differs, with %d links for %d", len(got), len(want))
		}
		return nil
	})
}

// awaitProjector waits until the link store has this many events.
func awaitProjector(t *testing.T, projector *rig.System, events int) {
	t.Helper()
	recovers(t, func() error {
		if stored := metric(t, projector, "waypost_projector_sequence"); stored < float64(events) {
			return fmt.Errorf("the link store has %v events of %d", stored, events)
		}
		return nil
	})
}

// metric is 0 for a series that has not appeared yet.
func metric(t *testing.T, system *rig.System, name string, labels ...string) float64 {
	t.Helper()
	metrics, err := system.Metrics(t.Context())
	check(t, err)
	sum, _ := metrics.Sum(name, labels...)
	return sum
}
