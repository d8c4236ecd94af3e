package erasure

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// An event or a click names the owner that its link had then, but an owner's erasure covers the links that
// it has now, with all their past. So the link logs are first read for the links that have changed hands.

// Owners has the present owner of each link that has been handed to or from an erased owner. It is never changed.
type Owners map[link.Key]string

// Of is the owner whose erasure covers a record that names this link and owner.
func (o Owners) Of(key *pb.LinkKey, named string) string { return cmp.Or(o[link.KeyOf(key)], named) }

// moves remembers how far each link log has been read for Owners.
type moves struct {
	mu   sync.Mutex
	read map[*mesh.Origin]movesRead
}

type movesRead struct {
	// erased are the owners that it looked for.
	erased  map[string]bool
	epoch   uint32
	through uint64
	owners  Owners
}

// PresentOwners reads the link logs as far as it has not yet. It costs nothing until an owner is erased.
func (e *Eraser) PresentOwners(ctx context.Context) (Owners, error) { return e.owners(ctx, nil) }

func (e *Eraser) owners(ctx context.Context, due Due) (Owners, error) {
	all := Owners{}
	if len(e.erasedOwners(due)) == 0 {
		return all, nil
	}
	for _, origin := range e.Mesh.Origins {
		end, err := head(ctx, origin, eventlog.Links)
		if err != nil {
			end, err = eventlog.LocalHead(ctx, origin, eventlog.Links) // A region that is cut off must not hold this one up.
		}
		if err != nil {
			return nil, err
		}
		some, err := e.ownersIn(ctx, due, origin, end)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, some)
	}
	return all, nil
}

// erasedOwners includes earlier erasures, since a clean copy of a click batch applies those too.
func (e *Eraser) erasedOwners(due Due) map[string]bool {
	if e.Control != nil {
		due = slices.Concat(due, e.Control.Erasures())
	}
	erased := map[string]bool{}
	for _, erasure := range due {
		if erasure.Owner != "" {
			erased[erasure.Owner] = true
		}
	}
	return erased
}

// ownersIn gives the Owners of one origin's links, at the given end of its log or later.
func (e *Eraser) ownersIn(ctx context.Context, due Due, origin *mesh.Origin, end eventlog.HeadInfo) (Owners, error) {
	erased := e.erasedOwners(due)
	if len(erased) == 0 {
		return nil, nil
	}
	e.moves.mu.Lock()
	defer e.moves.mu.Unlock()
	known := e.moves.read[origin]
	if known.epoch != end.Epoch || !maps.Equal(known.erased, erased) {
		known = movesRead{}
	}
	if known.through >= end.Sequence {
		return known.owners, nil
	}
	owners := Owners{}
	maps.Copy(owners, known.owners)
	isErased := func(owner string) bool { return erased[owner] }
	readingSince := time.Now()
	err := eventlog.Read(ctx, e.Logger, origin, eventlog.Links, known.through, end.Sequence, func(batch []eventlog.Message) error {
		for _, message := range batch {
			event, err := link.Decode(message.Data)
			if err != nil {
				return err
			}
			if link.HandedOver(event) && (isErased(event.GetOwner()) || slices.ContainsFunc(event.GetFormerOwners(), isErased)) {
				owners[link.KeyOf(event.GetKey())] = event.GetOwner()
			}
		}
		giveway.After(ctx, readingSince)
		readingSince = time.Now()
		return nil
	})
	if err != nil {
		return nil, err
	}
	if e.moves.read == nil {
		e.moves.read = map[*mesh.Origin]movesRead{}
	}
	e.moves.read[origin] = movesRead{erased: erased, epoch: end.Epoch, through: end.Sequence, owners: owners}
	return owners, nil
}
