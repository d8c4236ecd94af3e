package analytics

import (
	"context"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/erasure"
)

// A store that is new, or was retired for a time, has missed erasures that the region has confirmed.
// It answers nothing until it has repeated them.

const (
	// clearanceLife is how long a check holds. A process that was paused or cut off for longer checks again first.
	clearanceLife = 3 * time.Second
	// clearancePatience is how long a query waits for that.
	clearancePatience = 2 * time.Second
	// startPatience bounds how long missed erasures keep a process unready, unless its store was rebuilt. During
	// a rolling upgrade an older process, which records no erasure in the store, can hold the housekeeping lease for good.
	startPatience = 30 * time.Second
)

// clearOfErasures reports whether the store was lately seen to have done every confirmed erasure.
func (a *Analytics) clearOfErasures() bool {
	cleared := a.clearedAt.Load()
	return a.config.Erasures == nil || cleared != nil && time.Since(*cleared) < clearanceLife
}

// awaitsErasures reports whether the store has yet to pass a check, or failed its last one.
func (a *Analytics) awaitsErasures() bool {
	return a.config.Erasures != nil && a.clearedAt.Load() == nil
}

func (a *Analytics) awaitClearance(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, clearancePatience)
	defer cancel()
	for !a.clearOfErasures() {
		if !retry.Pause(ctx, 20*time.Millisecond) {
			return problem.Unavailable("the store of stats and lists is catching up with erasures; try again")
		}
	}
	return nil
}

// watchErasures keeps clearOfErasures current until ctx ends.
func (a *Analytics) watchErasures(ctx context.Context) {
	var cleared eventlog.Place // The end of the confirmed erasures, when the store last had them all.
	for alive := true; alive; alive = retry.Tick(ctx, erasure.LookEvery) {
		began := time.Now()
		if !a.hearsControl() {
			continue
		}
		confirmed := a.config.Erasures.Confirmed(control.StatsErased)
		if confirmed.End() != cleared && !a.hasErased(ctx, confirmed) {
			a.clearedAt.Store(nil)
			continue
		}
		cleared = confirmed.End()
		a.clearedAt.Store(&began)
	}
}

// hearsControl is false after a pause or a cut, until the control view has caught up. It is true while
// NATS works but JetStream does not, since no erasure can be confirmed then.
func (a *Analytics) hearsControl() bool {
	fresh := a.config.Erasures.Control.Cursors.Of(a.config.Mesh.Local.ID).FreshAsOf()
	return time.Since(fresh) < clearanceLife || a.board.Look()[a.process].Steady()
}

func (a *Analytics) hasErased(ctx context.Context, confirmed erasure.Due) bool {
	ctx, cancel := context.WithTimeout(ctx, clearanceLife)
	defer cancel()
	places, err := a.erasurePlaces(ctx)
	return err == nil && len(places.missed(confirmed, a.config.Erasures.Confirmed(control.LinksErased))) == 0
}

// awaitMissedErasures holds a start back until the store has every confirmed erasure. It passes start
// the work that keeps checking.
func (a *Analytics) awaitMissedErasures(ctx context.Context, start func(work func())) {
	if a.config.Erasures == nil {
		return
	}
	giveUpAt := time.Now().Add(startPatience)
	await := func(condition func() bool) {
		for !condition() && retry.Pause(ctx, 20*time.Millisecond) {
			if time.Now().After(giveUpAt) && !a.mayBeRebuilt(ctx) {
				a.config.Logger.Warn("reporting ready, although the stats store may still hold erased detail")
				return
			}
		}
	}
	await(func() bool { return a.config.Erasures.Control.Ready() == nil })
	start(func() { a.watchErasures(ctx) })
	await(a.clearOfErasures)
}

func (a *Analytics) mayBeRebuilt(ctx context.Context) bool {
	places, err := a.erasurePlaces(ctx)
	return err != nil || places.repeated == rebuiltPlace
}
