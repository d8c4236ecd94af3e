package analytics

import (
	"context"
	"errors"
	"math"

	"waypost/internal/logs/eventlog"
	"waypost/internal/views/erasure"
)

// Ids that no region can have. The store's link places for the first two are its erasurePlaces.
const (
	repeatedOrigin = math.MaxUint32
	erasedOrigin   = math.MaxUint32 - 1
	refillOrigin   = math.MaxUint32 - 2 // Nothing reads its place.
)

// rebuiltPlace is the start of a list, marked as a rebuilt store's.
var rebuiltPlace = eventlog.Place{Checksum: 1}

// erasurePlaces say which erasures a store has done: all those before either place. There are two lists,
// because a store can repeat a confirmed erasure while its region is cut off, but cannot do a new one.
type erasurePlaces struct {
	// repeated is in the list of erasures whose stats step the region has confirmed.
	repeated eventlog.Place
	// erased is in the list of those whose links step it has confirmed, after which the stats step is due.
	erased eventlog.Place
}

func (a *Analytics) erasurePlaces(ctx context.Context) (places erasurePlaces, err error) {
	places.repeated, err = a.store.LinkPlace(ctx, repeatedOrigin)
	if err != nil {
		return places, err
	}
	places.erased, err = a.store.LinkPlace(ctx, erasedOrigin)
	return places, err
}

// missed gives the confirmed erasures that the store has not done.
func (p erasurePlaces) missed(confirmed, begun erasure.Due) erasure.Due {
	return confirmed.After(p.repeated).Without(begun.Before(p.erased))
}

// repeatMissed carries out the erasures that the region confirmed without this store.
func (e *eraser) repeatMissed(ctx context.Context, confirmed, begun erasure.Due) error {
	end := confirmed.End()
	if end == e.places.repeated {
		return nil
	}
	if missed := e.places.missed(confirmed, begun); len(missed) > 0 {
		if err := e.awaitLocalLogs(ctx); err != nil {
			return err
		}
		if err := e.eraseFromStore(ctx, missed); err != nil {
			return err
		}
	}
	if err := e.store.PutLinks(ctx, repeatedOrigin, end, nil); err != nil {
		return err
	}
	e.places.repeated = end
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
