package analytics

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/problem"
)

// A store that may have lost rows answers nothing. Links are taken in again from their logs.
// Clicks cannot be, so those wait for the operator.

const (
	// lookForDamageEvery covers a restart of the store that this process did not see.
	lookForDamageEvery = 10 * time.Second
	damageTimeout      = 5 * time.Second
	// refillOrigin is an id that no region can have. A refill writes its places there, and so moves no follower's.
	refillOrigin = math.MaxUint32 - 2
)

var errDamaged = problem.Unavailable("the store of stats and lists has damaged parts, and answers once it is repaired")

// brokenParts are those that the last look found.
func (a *Analytics) brokenParts() []store.BrokenPart {
	if parts := a.broken.Load(); parts != nil {
		return *parts
	}
	return nil
}

// watchForDamage keeps brokenParts current until ctx ends. It looks often while there are some, since another process may mend them.
func (a *Analytics) watchForDamage(ctx context.Context) {
	looked := time.Now()
	for retry.Tick(ctx, pingEvery) {
		if len(a.brokenParts()) > 0 || time.Since(looked) > lookForDamageEvery {
			_ = a.lookForDamage(ctx) // watchStore reports an outage.
			looked = time.Now()
		}
	}
}

func (a *Analytics) lookForDamage(ctx context.Context) error {
	damageable, ok := a.store.(store.Damageable)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, damageTimeout)
	defer cancel()
	parts, err := damageable.BrokenParts(ctx)
	if err != nil {
		return fmt.Errorf("look for damaged parts: %w", err)
	}
	known := a.brokenParts()
	for _, part := range parts {
		if !part.OfLinks && !slices.Contains(known, part) {
			a.config.Logger.Error("the stats store has set a damaged part aside, and answers nothing: see damage.md in the operators' manual",
				"table", part.Table, "part", part.Name)
		}
	}
	a.broken.Store(&parts)
	return nil
}

// refillLinks mends the catalogue, if that has broken parts. It must not run beside an erasure, whose rows it could write back.
func (a *Analytics) refillLinks(ctx context.Context) error {
	damageable, ok := a.store.(store.Damageable)
	if !ok {
		return nil
	}
	parts := slices.DeleteFunc(slices.Clone(a.brokenParts()), func(part store.BrokenPart) bool { return !part.OfLinks })
	if len(parts) == 0 {
		return nil
	}
	a.config.Logger.Warn("the stats store has set damaged parts of the catalogue aside: reading the link logs again", "parts", len(parts))
	if err := a.catalogue.Refill(ctx, refillOrigin); err != nil {
		return err
	}
	for _, part := range parts {
		if err := damageable.Discard(ctx, part); err != nil {
			return fmt.Errorf("remove the part %s of %s: %w", part.Name, part.Table, err)
		}
	}
	return a.lookForDamage(ctx)
}
