package linkview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

const (
	// confirmTimeout bounds the wait for origins when a code is not known here.
	confirmTimeout = 1200 * time.Millisecond
	// mintSlack covers the time between minting and appending, and clocks that differ.
	mintSlack = time.Minute
)

// Answer is the outcome of a lookup that did not fail.
type Answer struct {
	// Link is nil if there is none. It can be deleted or expired.
	Link *pb.LinkEvent
	// Provisional means that there is none as far as is known, but the region that decides
	// aliases is cut off. Do not remember it for long. Only ResolveVisit gives it.
	Provisional bool
	// NoForwardingPrefix means that Link is nil, and that none of the prefixes given to ResolvePath has a link either.
	NoForwardingPrefix bool
}

// Resolve finds the link for the first of the spellings that has one: exactly, else as an alias in
// another letter case, else with other emoji selectors. Before it answers "none" it catches up with the
// origins that could have created one, so a link is found as soon as its creation is acknowledged anywhere.
// If one of them is out of reach, it fails.
func (v *View) Resolve(ctx context.Context, spellings ...link.Key) (Answer, error) {
	answer, err := v.ResolveVisit(ctx, spellings...)
	if answer.Provisional {
		return Answer{}, errOutOfReach(v.aliasHome(spellings))
	}
	return answer, err
}

// ResolveVisit is Resolve, except that it gives a provisional "none" while the region that decides
// aliases is cut off. Otherwise every mistyped address would be a 503 for as long as the cut lasts.
func (v *View) ResolveVisit(ctx context.Context, spellings ...link.Key) (Answer, error) {
	return v.ResolvePath(ctx, nil, spellings...)
}

// ResolvePath is ResolveVisit that also looks at prefixes of the code, in no more reads of the store if nothing is there.
// The prefixes are read before it catches up, so the caller must watch for their events from the start.
func (v *View) ResolvePath(ctx context.Context, prefixes []link.Key, spellings ...link.Key) (Answer, error) {
	spellings = link.WithEmojiSpellings(spellings)
	before := v.Cursors.Positions()
	answer, err := v.findBeneath(ctx, prefixes, spellings)
	if answer.Link != nil || err != nil {
		return answer, err
	}
	provisional, unconfirmed := v.confirm(ctx, spellings)
	if v.mayHaveArrived(spellings, before) {
		found, err := v.find(ctx, spellings)
		if found != nil || err != nil {
			return Answer{Link: found}, err
		}
	}
	answer.Provisional = provisional
	return answer, unconfirmed
}

// ResolveLocal is Resolve as far as the logs have been applied. It asks no region.
func (v *View) ResolveLocal(ctx context.Context, spellings ...link.Key) (Answer, error) {
	found, err := v.find(ctx, link.WithEmojiSpellings(spellings))
	return Answer{Link: found}, err
}

// Taken reports whether a visit to the key would find a link, even a deleted or erased one, as far as the logs have been applied.
func (v *View) Taken(ctx context.Context, key link.Key) (bool, error) {
	found, err := v.ResolveLocal(ctx, key)
	return found.Link != nil, err
}

func (v *View) find(ctx context.Context, spellings []link.Key) (*pb.LinkEvent, error) {
	for _, key := range spellings {
		if found, err := v.Get(ctx, key); found != nil || err != nil {
			return found, err
		}
		if found, err := v.GetAlias(ctx, key); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// findBeneath is find that also says whether the prefixes are without links.
func (v *View) findBeneath(ctx context.Context, prefixes, spellings []link.Key) (Answer, error) {
	if len(prefixes) > 0 {
		// Most codes that exist are spelled exactly, and take only this read.
		if found, err := v.Get(ctx, spellings[0]); found != nil || err != nil {
			return Answer{Link: found}, err
		}
		rest := rowKeys(spellings)[1:]
		for _, prefix := range prefixes {
			rest = append(rest, rowKeys(link.WithEmojiSpellings(link.Spellings(prefix)))...)
		}
		if v.lacksAll(ctx, rest) {
			return Answer{NoForwardingPrefix: true}, nil
		}
	}
	found, err := v.find(ctx, spellings)
	return Answer{Link: found, NoForwardingPrefix: found == nil && len(prefixes) == 0}, err
}

// rowKeys lists the rows that find reads, in its order.
func rowKeys(spellings []link.Key) []string {
	keys := make([]string, 0, 2*len(spellings))
	for _, key := range spellings {
		keys = append(keys, linkstore.LinkRow(key), linkstore.AliasRow(key))
	}
	return keys
}

// mayHaveArrived reports whether an event for one of the keys could have been applied after since.
// If not, a second lookup would find nothing new.
func (v *View) mayHaveArrived(spellings []link.Key, since []*pb.Position) bool {
	if found, _ := v.tail.hasAny(rowKeys(spellings)); found {
		return true
	}
	return slices.ContainsFunc(since, func(p *pb.Position) bool { return v.tail.droppedAfter(p.GetOrigin(), p.GetSequence()) })
}

// confirm catches up with every origin that could hold one of the keys, or a link above one that forwards its path.
func (v *View) confirm(ctx context.Context, keys []link.Key) (provisional bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	// The home region and the minters are asked at the same time, so that this takes one round trip.
	home := v.aliasHome(keys)
	atHome := make(chan error, 1)
	go func() { atHome <- catchUp(ctx, home) }()
	for _, key := range keys {
		firstSegment, _, _ := strings.Cut(key.Code, "/")
		if minter := v.Minter(link.Key{Domain: key.Domain, Code: firstSegment}); minter != nil {
			if err := catchUp(ctx, minter); err != nil {
				return false, errOutOfReach(minter)
			}
			if minted, _ := v.tail.first(linkstore.LinkRow(key)); minted != nil {
				return false, nil
			}
		}
	}
	err = <-atHome
	if errors.Is(err, eventlog.ErrUnreachable) && !home.Origin.Hosted {
		return true, nil
	}
	if err != nil {
		return false, errOutOfReach(home)
	}
	return false, nil
}

func (v *View) aliasHome(keys []link.Key) *eventlog.Cursor {
	home := v.Cursors.Of(v.mesh.DefaultHome().ID)
	if v.homeOf != nil && len(keys) > 0 {
		return cmp.Or(v.Cursors.Of(v.homeOf(keys[0].Domain)), home)
	}
	return home
}

func errOutOfReach(cursor *eventlog.Cursor) error {
	return problem.Unavailable("cannot tell whether this link exists: region %s's log is out of reach", cursor.Origin.Name)
}

func catchUp(ctx context.Context, cursor *eventlog.Cursor) error {
	if !cursor.Origin.Hosted && !cursor.Reachable() {
		return eventlog.ErrUnreachable
	}
	return cursor.Sync(ctx)
}

// Minter is the origin that could have minted the key's code without the view having the event yet, or nil.
func (v *View) Minter(key link.Key) *eventlog.Cursor {
	id, ok := v.codec.Decode(key.Code)
	if !ok || id.Time().After(time.Now().Add(mintSlack)) {
		return nil
	}
	cursor := v.Cursors.Of(id.Region())
	if cursor == nil || id.Time().Add(mintSlack).Before(cursor.FreshAsOf()) {
		return nil
	}
	return cursor
}
