package erasure

import (
	"context"
	"maps"
	"slices"
	"sync"

	"waypost/internal/base/giveway"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// An event or a click names the owner that its link had then, but an owner's erasure covers the links that
// it has now, with all their past. So the link logs are first read for the links that have changed hands.

// movedLinks has the present owner of each of an origin's links that has been handed to or from an erased owner.
// It can be large, so it is shared and never changed.
type movedLinks map[link.Key]string

// Owners are the moved links of some origins.
type Owners []movedLinks

// Of is the owner whose erasure covers a record that names this link and owner.
func (o Owners) Of(key *pb.LinkKey, named string) string {
	for _, links := range o {
		if owner, moved := links[link.KeyOf(key)]; moved {
			return owner
		}
	}
	return named
}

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
	links   movedLinks
}

// PresentOwners reads the link logs as far as it has not yet. It costs nothing until an owner is erased.
func (e *Eraser) PresentOwners(ctx context.Context) (Owners, error) { return e.owners(ctx, nil) }

func (e *Eraser) owners(ctx context.Context, due Due) (Owners, error) {
	if len(e.erasedOwners(due)) == 0 {
		return nil, nil
	}
	var all Owners
	for _, origin := range e.Mesh.Origins {
		end, err := head(ctx, origin, eventlog.Links)
		if err != nil {
			end, err = eventlog.LocalHead(ctx, origin, eventlog.Links) // A region that is cut off must not hold this one up.
		}
		if err != nil {
			return nil, err
		}
		links, err := e.movedIn(ctx, due, origin, end)
		if err != nil {
			return nil, err
		}
		all = append(all, links)
	}
	return all, nil
}

// erasedOwners includes earlier erasures, since a clean copy of a click batch applies those too.
func (e *Eraser) erasedOwners(due Due) map[string]bool {
	if e.Control != nil {
		due = slices.Concat(due, e.Control.Erasures())
	}
	return due.owners()
}

// movedIn gives an origin's moved links, at the given end of its log or later.
func (e *Eraser) movedIn(ctx context.Context, due Due, origin *mesh.Origin, end eventlog.HeadInfo) (movedLinks, error) {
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
		return known.links, nil
	}
	found := movedLinks{}
	isErased := func(owner string) bool { return erased[owner] }
	var loop giveway.Loop
	err := eventlog.Read(ctx, e.Logger, origin, eventlog.Links, known.through, end.Sequence, func(batch []eventlog.Message) error {
		for _, message := range batch {
			loop.Step(ctx)
			event, err := link.Decode(message.Data)
			if err != nil {
				return err
			}
			if link.HandedOver(event) && (isErased(event.GetOwner()) || slices.ContainsFunc(event.GetFormerOwners(), isErased)) {
				found[link.KeyOf(event.GetKey())] = event.GetOwner()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if e.moves.read == nil {
		e.moves.read = map[*mesh.Origin]movesRead{}
	}
	links := known.links.with(found)
	e.moves.read[origin] = movesRead{erased: erased, epoch: end.Epoch, through: end.Sequence, links: links}
	return links, nil
}

// with adds later findings, and makes a copy only if one of them is news.
func (m movedLinks) with(later movedLinks) movedLinks {
	if len(m) == 0 {
		return later
	}
	for key, owner := range later {
		if m[key] != owner {
			merged := maps.Clone(m)
			maps.Copy(merged, later)
			return merged
		}
	}
	return m
}
