package analytics

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/erasure"
)

// erasuresOrigin is an id that no region can have. The store's link place for it is its place in the
// list of confirmed erasures.
const erasuresOrigin = math.MaxUint32

// rebuiltPlace is the start of that list, marked as a rebuilt store's.
var rebuiltPlace = eventlog.Place{Checksum: 1}

// missedPatience bounds how long missed erasures hold queries back, unless the store was rebuilt. During
// a rolling upgrade an older process, which records no place, can hold the housekeeping lease for good.
const missedPatience = 30 * time.Second

// eraser does the stats step of erasures, for as long as this process does the housekeeping.
type eraser struct {
	*Analytics
	// place is what this eraser last read from or wrote to the store.
	place eventlog.Place
}

func (e *eraser) runOnce(ctx context.Context) {
	if e.config.Erasures.Control.Ready() != nil {
		return
	}
	justErased := e.config.Erasures.Do(ctx, control.StatsErased, e.erase)
	if err := e.repeatMissed(ctx, justErased); err != nil {
		e.config.Erasures.BackOff(ctx, control.StatsErased, err)
	}
}

// repeatMissed carries out the erasures that the region confirmed while it used another store.
func (e *eraser) repeatMissed(ctx context.Context, justErased erasure.Due) error {
	confirmed := e.config.Erasures.Confirmed(control.StatsErased)
	end := confirmed.End()
	if end == e.place {
		return nil
	}
	stored, err := e.store.LinkPlace(ctx, erasuresOrigin)
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, one := range justErased {
		done[one.ID] = true
	}
	missed := slices.DeleteFunc(confirmed.After(stored), func(one control.Erasure) bool { return done[one.ID] })
	if len(missed) > 0 {
		if err := e.awaitLocalLogs(ctx); err != nil {
			return err
		}
		if err := e.eraseFromStore(ctx, missed); err != nil {
			return err
		}
	}
	if stored != end {
		if err := e.store.PutLinks(ctx, erasuresOrigin, end, nil); err != nil {
			return err
		}
	}
	e.place = end
	return nil
}

// awaitLocalLogs returns when the store has what this region's copies of the logs hold. They have the
// tombstones of every confirmed erasure, so this works while the region is cut off.
func (a *Analytics) awaitLocalLogs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, erasePatience)
	defer cancel()
	for origin, ingester := range a.ingesters {
		head, err := eventlog.LocalHead(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		hasLinks := a.catalogue.AwaitSequence(ctx, origin, head.Sequence)
		hasClicks := ingester.CatchUp(ctx)
		if !hasLinks || !hasClicks {
			return errors.New("analytics has yet to catch up with region " + origin.Name)
		}
	}
	return nil
}

// awaitMissedErasures keeps a new store from answering with erased detail.
func (a *Analytics) awaitMissedErasures(ctx context.Context) {
	if a.config.Erasures == nil {
		return
	}
	giveUpAt := time.Now().Add(missedPatience)
	for {
		stored, complete := a.erasurePlace(ctx)
		if complete {
			return
		}
		if stored != rebuiltPlace && time.Now().After(giveUpAt) {
			a.config.Logger.Warn("answering queries, although the stats store may still hold erased detail")
			return
		}
		if !retry.Pause(ctx, 50*time.Millisecond) {
			return
		}
	}
}

// erasurePlace is the store's place in the list of confirmed erasures, and whether that is its end.
// While that cannot be known, the store counts as rebuilt.
func (a *Analytics) erasurePlace(ctx context.Context) (stored eventlog.Place, complete bool) {
	stored, err := a.store.LinkPlace(ctx, erasuresOrigin)
	if err != nil {
		return rebuiltPlace, false
	}
	if a.config.Erasures.Control.Ready() != nil {
		return stored, false
	}
	return stored, len(a.config.Erasures.Confirmed(control.StatsErased).After(stored)) == 0
}
