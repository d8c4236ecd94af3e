package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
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
	cluster, err := s.newCluster(ctx, rig.NATSOptions{NoSync: true}, rig.Stores{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	program, err := s.program()
	if err != nil {
		return nil, err
	}
	released, err := program.Released()
	if err != nil {
		return nil, err
	}
	small, large := &rebuilds{links: s.links / 10}, &rebuilds{links: s.links}
	for _, size := range []*rebuilds{small, large} {
		if err := cluster.fill(ctx, size.links); err != nil {
			return nil, err
		}
		if size == small {
			// Warm Cassandra's JIT up first, or only the small size would pay for it.
			if _, err := s.intoCassandra(ctx, cluster, program); err != nil {
				return nil, fmt.Errorf("warm up: %w", err)
			}
		}
		size.heap, err = idleHeap(ctx, cluster.NATS.Nodes[0])
		if err != nil {
			return nil, err
		}
		size.cassandra, err = s.intoCassandra(ctx, cluster, program)
		if err != nil {
			return nil, err
		}
		size.sqlite, err = intoSQLite(ctx, cluster, program)
		if err != nil {
			return nil, err
		}
	}
	gain, err := s.gainOverRelease(ctx, cluster, program, released)
	if err != nil {
		return nil, err
	}
	return append(rebuildRows(small, large), gain), nil
}

// gainOverRelease compares the medians of alternating rebuilds into Cassandra.
func (s *session) gainOverRelease(ctx context.Context, cluster *seededCluster, program, released *rig.Program) (row, error) {
	var rates, releasedRates []float64
	for range s.runs {
		now, err := s.intoCassandra(ctx, cluster, program)
		if err != nil {
			return row{}, err
		}
		before, err := s.intoCassandra(ctx, cluster, released)
		if err != nil {
			return row{}, fmt.Errorf("with the last release: %w", err)
		}
		rates = append(rates, float64(cluster.seeded)/now.Seconds())
		releasedRates = append(releasedRates, float64(cluster.seeded)/before.Seconds())
	}
	rate, releasedRate := median(rates), median(releasedRates)
	gain := compared("Links a second into Cassandra, against the last release", grouped, rate, releasedRate)
	return gain.withTarget("≥ 2×", rate >= 2*releasedRate), nil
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

func (s *session) intoCassandra(ctx context.Context, cluster *seededCluster, program *rig.Program) (_ time.Duration, err error) {
	stores, err := s.stores(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stores.Drop()) }()
	return timeRebuild(ctx, cluster, program, "--to-cassandra", stores.CassandraURL(), func() (linkstore.Store, error) {
		return cassandrastore.Open(ctx, stores.CassandraURL(), 0, slog.Default())
	})
}

func intoSQLite(ctx context.Context, cluster *seededCluster, program *rig.Program) (_ time.Duration, err error) {
	dir, err := os.MkdirTemp("", "waypost-rebuild-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file := filepath.Join(dir, "links.db")
	return timeRebuild(ctx, cluster, program, "--to-links-file", file, func() (linkstore.Store, error) { return sqlitestore.Open(ctx, file) })
}

// timeRebuild times the whole command, and then looks for a sample of the links in its result.
func timeRebuild(ctx context.Context, cluster *seededCluster, program *rig.Program, flag, to string,
	open func() (linkstore.Store, error),
) (time.Duration, error) {
	command := cluster.Command("rebuild", flag, to)
	command.Path = program.Path
	started := time.Now()
	process, err := command.Start()
	if err != nil {
		return 0, err
	}
	stopWatching := context.AfterFunc(ctx, process.Kill)
	defer stopWatching()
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
	for i := cluster.seeded - 1; i >= 0; i -= max(cluster.seeded/200, 1) {
		if stored, err := store.First(ctx, linkstore.LinkRow(link.Key{Code: cluster.code(i)})); stored == nil {
			return 0, errors.Join(fmt.Errorf("link %d is missing after rebuild %s", i, flag), err)
		}
	}
	return took, nil
}

func rebuildRows(small, large *rebuilds) []row {
	sizes := fmt.Sprintf("%s links against %s", grouped(large.links), grouped(small.links))
	seconds := func(n float64) string { return fmt.Sprintf("%.1f s", n) }
	mebibytes := func(bytes float64) string { return fmt.Sprintf("%.1f MiB", bytes/(1<<20)) }
	speed := func(store string, smallTime, largeTime time.Duration) []row {
		rate, smallRate := float64(large.links)/largeTime.Seconds(), float64(small.links)/smallTime.Seconds()
		return []row{
			compared("Rebuild into "+store+", "+sizes, seconds, largeTime.Seconds(), smallTime.Seconds()),
			compared("Links a second into "+store, grouped, rate, smallRate),
		}
	}
	perLink := (float64(large.heap) - float64(small.heap)) / float64(large.links-small.links)
	rows := slices.Concat(speed("Cassandra", small.cassandra, large.cassandra), speed("SQLite", small.sqlite, large.sqlite))
	heap := compared("NATS's idle heap, "+sizes, mebibytes, float64(large.heap), float64(small.heap))
	return append(rows, heap, row{
		what: "NATS's heap for each further link", figure: fmt.Sprintf("%.1f B", perLink),
		target: fmt.Sprintf("< %d B", maxHeapBytesPerLink), met: perLink < maxHeapBytesPerLink,
	})
}
