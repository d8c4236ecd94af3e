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
	listedAtOnce = 1000
	// erasedAtOnce bounds the codes in memory. It is large because SQLite rewrites its search index for each call.
	erasedAtOnce = 200_000
	// erasePatience bounds the wait for an unreachable region, since the roll-up waits meanwhile.
	erasePatience = 5 * time.Second
)

// erase removes what the store and the click logs hold of the erasures' links.
func (a *Analytics) erase(ctx context.Context, due erasure.Due) error {
	if err := a.awaitLogs(ctx); err != nil {
		return err
	}
	if err := a.eraseFromStore(ctx, due); err != nil {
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

func (a *Analytics) eraseFromStore(ctx context.Context, due erasure.Due) error {
	codes := map[string][]string{} // By domain.
	waiting := 0
	flush := func() error {
		for domain, list := range codes {
			if err := a.store.Erase(ctx, domain, list); err != nil {
				return err
			}
		}
		clear(codes)
		waiting = 0
		return nil
	}
	for _, one := range due {
		err := a.eachErased(ctx, one.Target, func(domain, code string) error {
			codes[domain] = append(codes[domain], code)
			waiting++
			if waiting < erasedAtOnce {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
	}
	return flush()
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
		hasLinks := a.catalogue.AwaitSequence(ctx, origin, head.Sequence)
		for !hasLinks || ingester.AsOf().Before(began) {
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
		listing := store.Listing{Domain: domain, Owner: target.Owner, Shelf: pb.Shelf_SHELF_ERASED, Sort: store.Oldest, Limit: listedAtOnce}
		for {
			entries, err := a.store.List(ctx, listing)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if err := visit(domain, entry.Mark.Code); err != nil {
					return err
				}
			}
			if len(entries) < listing.Limit {
				break
			}
			listing.After = &entries[len(entries)-1].Mark
		}
	}
	return nil
}
