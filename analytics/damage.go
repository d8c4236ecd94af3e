package analytics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
)

// A store that may have lost rows answers nothing. Links are taken in again from their logs.
// Other rows cannot be, so their loss counts as an outage until the operator has dealt with it.

const damageTimeout = 5 * time.Second

var (
	errLacksLinks = problem.Unavailable("the store of stats and lists was damaged, and is being filled again; try again")
	errLostRows   = errors.New("the stats store has set damaged rows aside")
)

// lookForDamage sets lacksLinks. It fails if the store has lost anything but links.
func (a *Analytics) lookForDamage(ctx context.Context) error {
	damageable, ok := a.store.(store.Damageable)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, damageTimeout)
	defer cancel()
	parts, err := damageable.BrokenParts(ctx)
	if errors.Is(err, store.ErrPartsHidden) {
		a.warnedOfHiddenParts.Do(func() { a.config.Logger.Warn("damage to the stats store would go unnoticed", "error", err) })
		return nil
	}
	if err != nil {
		return fmt.Errorf("look for damaged parts: %w", err)
	}
	a.lacksLinks.Store(len(parts) > 0)
	for _, part := range parts {
		if !part.OfLinks {
			return fmt.Errorf("%w: the part %s of its table %s. See damage.md in the operators' manual", errLostRows, part.Name, part.Table)
		}
	}
	return nil
}

// mender refills the catalogue, for as long as this process does its store's housekeeping.
// It must not run beside an erasure, whose rows it could write back.
type mender struct {
	*eraser
	// refilled are the parts that only remain to be discarded.
	refilled []store.BrokenPart
	warnings rate.Sometimes
}

func newMender(erasures *eraser) *mender {
	return &mender{eraser: erasures, warnings: rate.Sometimes{Interval: time.Minute}}
}

// runOnce reports whether the catalogue is whole.
func (m *mender) runOnce(ctx context.Context) (whole bool) {
	damageable, ok := m.store.(store.Damageable)
	if !ok || !m.lacksLinks.Load() {
		return true
	}
	err := m.refill(ctx, damageable)
	whole = err == nil
	if whole {
		err = m.discard(ctx, damageable)
	}
	if err != nil && ctx.Err() == nil {
		m.warnings.Do(func() { m.config.Logger.Warn("could not repair the catalogue, and will try again", "error", err) })
	}
	return whole
}

func (m *mender) refill(ctx context.Context, damageable store.Damageable) error {
	parts, err := damageable.BrokenParts(ctx)
	if err != nil {
		return err
	}
	parts = slices.DeleteFunc(parts, func(part store.BrokenPart) bool { return !part.OfLinks })
	isNew := func(part store.BrokenPart) bool { return !slices.Contains(m.refilled, part) }
	if !slices.ContainsFunc(parts, isNew) {
		m.refilled = parts
		return nil
	}
	m.config.Logger.Warn("the stats store has set damaged parts of the catalogue aside: reading the link logs again", "parts", len(parts))
	if err := m.catalogue.Refill(ctx, refillOrigin); err != nil {
		retry.Pause(ctx, maintainEvery) // Each try starts from the beginning.
		return err
	}
	// An owner's erasure finds its links in the catalogue, so one that ran while that was damaged
	// has missed some. Resetting these places has every erasure done again.
	m.places = nil
	for _, origin := range []uint32{repeatedOrigin, erasedOrigin} {
		if err := m.store.PutLinks(ctx, origin, eventlog.Place{}, nil); err != nil {
			return err
		}
	}
	m.refilled = parts
	return nil
}

func (m *mender) discard(ctx context.Context, damageable store.Damageable) error {
	for _, part := range m.refilled {
		if err := damageable.Discard(ctx, part); err != nil {
			return fmt.Errorf("remove the part %s of %s: %w", part.Name, part.Table, err)
		}
	}
	m.refilled = nil
	return nil
}
