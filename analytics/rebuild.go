package analytics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"waypost/analytics/internal/catalogue"
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/lease"
	"waypost/analytics/internal/store"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

// Bounds on one write of a seed.
const (
	seedParts   = 8192
	seedBytes   = 16 << 20
	detailBytes = 300 // about, in memory
)

var errInUse = errors.New("a server or another rebuild is using the new analytics store: stop it, or name another store")

// Rebuild builds to's catalogue from the link logs, and copies all stats into it from
// from, on which a server can be running. A server on to then continues the click logs
// where the copy ends. After an interruption, run it again: the catalogue resumes and
// the stats start over. It refuses a store that already holds stats. logger and progress can be nil.
func Rebuild(ctx context.Context, m *mesh.Mesh, from, to Store, logger *slog.Logger, progress func(what string, done, total uint64)) error {
	logger, progress = cmp.Or(logger, slog.Default()), orSilent(progress)
	source, err := from.openExisting(ctx, m.Local.ID)
	if err != nil {
		return fmt.Errorf("the old store: %w", err)
	}
	defer source.Close()
	target, _, err := to.openMigrated(ctx, m.Local.ID)
	if err != nil {
		return fmt.Errorf("the new store: %w", err)
	}
	defer target.Close()
	if err := errors.Join(claim(ctx, source, m), claim(ctx, target, m)); err != nil {
		return fmt.Errorf("one of the two stores: %w", err)
	}
	sharing, err := target.Sharing(ctx)
	if err != nil {
		return err
	}
	if same, err := sameStore(ctx, from, to, source, sharing); err != nil || same {
		return cmp.Or(err, errors.New("the old and the new analytics store are the same: name another"))
	}
	return withAllLeases(ctx, lease.Leases{Mesh: m, Identity: sharing.Identity}, func(ctx context.Context) error {
		if err := target.BeginSeed(ctx); err != nil {
			return err
		}
		// The seed can hold erased detail, whatever erasures this store has had before.
		for _, list := range []uint32{repeatedOrigin, erasedOrigin} {
			if err := target.PutLinks(ctx, list, rebuiltPlace, nil); err != nil {
				return err
			}
		}
		// The catalogue goes first, so that the stats are as recent as they can be.
		err := catalogue.New(m, target, logger, nil).Build(ctx, func(done, total uint64) { progress("catalogue", done, total) })
		if err != nil {
			return fmt.Errorf("build the catalogue: %w", err)
		}
		if err := copyClicks(ctx, source, target, func(done, total uint64) { progress("stats", done, total) }); err != nil {
			return fmt.Errorf("copy the stats: %w", err)
		}
		return nil
	})
}

func orSilent(progress func(string, uint64, uint64)) func(string, uint64, uint64) {
	if progress == nil {
		return func(string, uint64, uint64) {}
	}
	return progress
}

func sameStore(ctx context.Context, from, to Store, source store.Store, target store.Sharing) (bool, error) {
	if from.ClickHouse != "" || to.ClickHouse != "" {
		sharing, err := source.Sharing(ctx)
		return sharing.Identity == target.Identity, err
	}
	old, oldErr := os.Stat(from.File)
	fresh, freshErr := os.Stat(to.File)
	return os.SameFile(old, fresh), errors.Join(oldErr, freshErr)
}

// withAllLeases runs job with the lease of every click stream, so that no server writes meanwhile.
func withAllLeases(ctx context.Context, leases lease.Leases, job func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Long enough for the leases of a killed rebuild to expire.
	patience := time.AfterFunc(3*lease.Life, func() { cancel(errInUse) })
	defer patience.Stop()
	nested := func(ctx context.Context) error {
		patience.Stop()
		return job(ctx)
	}
	for _, origin := range leases.Mesh.Origins {
		inner := nested
		nested = func(ctx context.Context) error { return leases.Hold(ctx, clicksLease(origin), inner) }
	}
	err := nested(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errInUse) {
		return errInUse
	}
	return err
}

// exporter is a store, or a backup of one.
type exporter interface {
	Export(ctx context.Context, minutesFrom clicks.Minute, visit func(store.Part, uint64) error) (map[uint32]store.Progress, error)
	// EachConversion comes after Export, so that it has the conversions up to the point that Export gave.
	EachConversion(ctx context.Context, visit func(*pb.Conversion) error) error
}

func copyClicks(ctx context.Context, source exporter, target store.Store, progress func(done, total uint64)) error {
	var parts []store.Part
	var done uint64
	size := 0
	flush := func() error {
		err := target.Seed(ctx, parts)
		done += uint64(len(parts))
		clear(parts)
		parts = parts[:0]
		size = 0
		return err
	}
	reached, err := source.Export(ctx, clicks.HorizonAt(time.Now(), 0).Minutes, func(part store.Part, total uint64) error {
		parts = append(parts, part)
		size += len(part.Visitors) + len(part.Shares) + detailBytes*len(part.Details)
		if len(parts) < seedParts && size < seedBytes {
			return nil
		}
		if err := flush(); err != nil {
			return err
		}
		progress(done, max(total, done+1)) // The total is an estimate.
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		err = copyConversions(ctx, source, target)
	}
	if err != nil {
		return err
	}
	progress(done, done)
	return target.EndSeed(ctx, reached)
}
