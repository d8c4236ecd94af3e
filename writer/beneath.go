package writer

import (
	"context"

	"waypost/internal/domain/access"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

// checkNotBeneath refuses a new code beneath another owner's link that forwards its path. An exact code wins at
// the edge, so it would take that link's visits. The caller's Resolve of the key has caught up with the logs.
func (w *Writer) checkNotBeneath(ctx context.Context, key link.Key, principal access.Principal) error {
	for _, prefix := range link.Prefixes(key) {
		above, err := w.config.View.ResolveLocal(ctx, link.Spellings(prefix)...)
		if primary := above.Link.GetSameAs(); primary != nil {
			above, err = w.config.View.Resolve(ctx, link.KeyOf(primary))
		}
		if err != nil {
			return err
		}
		forwards := above.Link.GetSettings().GetForwardPath()
		if forwards && !access.May(principal, access.ChangeLink, access.Resource{Owner: above.Link.GetOwner()}) {
			return errAliasTaken(key)
		}
	}
	return nil
}

func errAliasTaken(key link.Key) error {
	return problem.Conflict("alias", "the alias %q is taken (letter case does not count, and a deleted link keeps its alias)", key.Code)
}
