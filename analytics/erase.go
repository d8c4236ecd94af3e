package analytics

import (
	"context"
	"errors"
	"time"

	"waypost/analytics/internal/store"
	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/logs/eventlog"
	"waypost/internal/views/erasure"
	pb "waypost/proto"
)

const (
	erasedAtOnce = 1000
	// erasePatience keeps a region that is away from holding the roll-up back.
	erasePatience = 5 * time.Second
)

// erase removes what the store and the click logs hold of the erasures' links.
func (a *Analytics) erase(ctx context.Context, due erasure.Due) error {
	if err := a.awaitLogs(ctx); err != nil {
		return err
	}
	codes := map[string][]string{} // By domain.
	flush := func(least int) (err error) {
		for domain, chosen := range codes {
			if len(chosen) >= least && err == nil {
				err = a.store.Erase(ctx, domain, chosen)
				delete(codes, domain)
			}
		}
		return err
	}
	for _, one := range due {
		if err := a.eachErased(ctx, one.Target, func(domain, code string) error {
			codes[domain] = append(codes[domain], code)
			return flush(erasedAtOnce)
		}); err != nil {
			return err
		}
	}
	if err := flush(1); err != nil {
		return err
	}
	for _, origin := range a.config.Mesh.Origins {
		progress, err := a.store.ClickProgress(ctx, origin.ID)
		if err == nil {
			err = a.config.Erasures.RemoveClicks(ctx, due, origin, progress.Sequence)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitLogs returns when the store has all that any region has logged until now.
func (a *Analytics) awaitLogs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, erasePatience)
	defer cancel()
	began := time.Now()
	for origin, ingester := range a.ingesters {
		head, err := eventlog.Head(ctx, origin, eventlog.Links)
		if err != nil {
			return err
		}
		links := []*pb.Position{{Log: string(eventlog.Links), Origin: origin.ID, Sequence: head.Sequence}}
		for !a.catalogue.Await(ctx, links) || ingester.AsOf().Before(began) {
			if !retry.Pause(ctx, 50*time.Millisecond) {
				return errors.New("analytics has yet to catch up with region " + origin.Name)
			}
		}
	}
	return nil
}

func (a *Analytics) eachErased(ctx context.Context, target control.Target, visit func(domain, code string) error) error {
	if target.Owner == "" {
		return visit(target.Key.Domain, target.Key.Code)
	}
	for _, domain := range a.config.Erasures.Control.Domains().Identities() {
		listing := store.Listing{Domain: domain, Owner: target.Owner, Shelf: pb.Shelf_SHELF_ERASED, Sort: store.Oldest, Limit: erasedAtOnce}
		for more := true; more; {
			entries, err := a.store.List(ctx, listing)
			for _, entry := range entries {
				if listing.After = &entry.Mark; err == nil {
					err = visit(domain, entry.Mark.Code)
				}
			}
			if more = len(entries) == listing.Limit; err != nil {
				return err
			}
		}
	}
	return nil
}
