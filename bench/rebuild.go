package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/link"
	"waypost/internal/testing/rig"
	"waypost/internal/views/linkstore"
	"waypost/internal/views/linkstore/cassandrastore"
	"waypost/internal/views/linkstore/sqlitestore"
)

const (
	rebuildLimit = 15 * time.Minute
	// A subject for each link would cost 100 to 200 bytes. What is left is the index of each block of the log.
	maxHeapBytesPerLink = 10
	// NATS drops a block that it has read or written from its cache after 10 seconds.
	cacheLife = 13 * time.Second
)

// rebuilds is what was measured at one size.
type rebuilds struct {
	links             int
	heap              uint64
	cassandra, sqlite time.Duration
}

func measureRebuild(ctx context.Context, s *session) (_ []row, err error) {
	cluster, err := s.cluster(rig.NATSOptions{NoSync: true}, rig.Stores{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.NATS.Close()) }()
	log, err := newSeeder(ctx, cluster)
	if err != nil {
		return nil, err
	}
	defer log.close()
	small, large := &rebuilds{links: s.links / 10}, &rebuilds{links: s.links}
	for _, size := range []*rebuilds{small, large} {
		if err := log.fill(ctx, size.links); err != nil {
			return nil, err
		}
		if size == small {
			// Otherwise the small size alone would pay for the JVM's compiling.
			if _, err := s.intoCassandra(ctx, cluster, log); err != nil {
				return nil, fmt.Errorf("warm up: %w", err)
			}
		}
		if size.heap, err = idleHeap(ctx, cluster.NATS.Nodes[0]); err != nil {
			return nil, err
		}
		if size.cassandra, err = s.intoCassandra(ctx, cluster, log); err != nil {
			return nil, err
		}
		if size.sqlite, err = intoSQLite(ctx, cluster, log); err != nil {
			return nil, err
		}
	}
	return rebuildRows(small, large), nil
}

func idleHeap(ctx context.Context, node *rig.NATSNode) (least uint64, err error) {
	if !retry.Pause(ctx, cacheLife) {
		return 0, ctx.Err()
	}
	least = math.MaxUint64
	// It takes two collections to empty a sync.Pool.
	for range 3 {
		heap, err := node.HeapBytes(ctx)
		if err != nil {
			return 0, err
		}
		least = min(least, heap)
	}
	return least, nil
}

func (s *session) intoCassandra(ctx context.Context, cluster *rig.Cluster, log *seeder) (_ time.Duration, err error) {
	stores, err := s.stores(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stores.Drop()) }()
	return timeRebuild(ctx, cluster, log, "--to-cassandra", stores.CassandraURL(), func() (linkstore.Store, error) {
		return cassandrastore.Open(ctx, stores.CassandraURL(), 0, slog.Default())
	})
}

func intoSQLite(ctx context.Context, cluster *rig.Cluster, log *seeder) (_ time.Duration, err error) {
	dir, err := os.MkdirTemp("", "waypost-rebuild-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file := filepath.Join(dir, "links.db")
	return timeRebuild(ctx, cluster, log, "--to-links-file", file, func() (linkstore.Store, error) { return sqlitestore.Open(ctx, file) })
}

// timeRebuild times the whole command, and then looks for a sample of the links in its result.
func timeRebuild(ctx context.Context, cluster *rig.Cluster, log *seeder, flag, to string, open func() (linkstore.Store, error)) (time.Duration, error) {
	started := time.Now()
	process, err := cluster.Command("rebuild", flag, to).Start()
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if err := process.Wait(rebuildLimit); err != nil {
		return 0, err
	}
	took := time.Since(started)
	if process.ExitCode() != 0 {
		return 0, fmt.Errorf("rebuild %s failed:\n%s", flag, process.Output())
	}
	progress("  rebuild %s: %.1f s", flag, took.Seconds())
	store, err := open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = store.Close() }()
	for i := log.seeded - 1; i >= 0; i -= max(log.seeded/200, 1) {
		if stored, err := store.First(ctx, linkstore.LinkRow(link.Key{Code: log.code(i)})); stored == nil {
			return 0, errors.Join(fmt.Errorf("link %d is missing after rebuild %s", i, flag), err)
		}
	}
	return took, nil
}

func rebuildRows(small, large *rebuilds) []row {
	sizes := fmt.Sprintf("%s links against %s", grouped(uint64(large.links)), grouped(uint64(small.links)))
	speed := func(store string, smallTime, largeTime time.Duration) []row {
		rate, smallRate := float64(large.links)/largeTime.Seconds(), float64(small.links)/smallTime.Seconds()
		return []row{{
			what: "Rebuild into " + store + ", " + sizes, figure: fmt.Sprintf("%.1f s", largeTime.Seconds()),
			baseline: fmt.Sprintf("%.1f s", smallTime.Seconds()), ratio: ratio(largeTime.Seconds(), smallTime.Seconds()),
		}, {
			what: "Links a second into " + store, figure: grouped(rate), baseline: grouped(smallRate), ratio: ratio(rate, smallRate),
		}}
	}
	mebibytes := func(bytes uint64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
	perLink := (float64(large.heap) - float64(small.heap)) / float64(large.links-small.links)
	return append(append(speed("Cassandra", small.cassandra, large.cassandra), speed("SQLite", small.sqlite, large.sqlite)...), row{
		what: "NATS's idle heap, " + sizes, figure: mebibytes(large.heap), baseline: mebibytes(small.heap),
		ratio: ratio(float64(large.heap), float64(small.heap)),
	}, row{
		what: "NATS's heap for each further link", figure: fmt.Sprintf("%.1f B", perLink),
		target: fmt.Sprintf("< %d B", maxHeapBytesPerLink), met: perLink < maxHeapBytesPerLink,
	})
}
