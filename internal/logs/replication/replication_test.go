package replication_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/logs/replication"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
)

// region is one NATS server, linked to its peer over loopback.
type region struct {
	*testing.T
	config natsd.Config
	mesh   *mesh.Mesh
	// stop ends the server, and stopReplicator the replicator that newPair started.
	stop, stopReplicator func()
}

// newPair starts two regions and joins them.
func newPair(t *testing.T) (eu, us *region) {
	t.Parallel()
	eu, us = &region{T: t}, &region{T: t}
	var table []mesh.Region
	for id, name := range []string{"eu", "us"} {
		address, err := rig.FreeAddress()
		eu.must(err)
		table = append(table, mesh.Region{ID: uint32(id), Name: name, Host: uint32(id), Peers: []string{address.String()}})
	}
	root := secret.Generate()
	var joining errgroup.Group
	replicators := map[*region]*replication.Replicator{}
	for id, r := range []*region{eu, us} {
		r.config = natsd.Config{
			Dir: t.TempDir(), TLSDir: t.TempDir(), Secret: root, Logger: testkit.Logger(t),
			Topology: mesh.Topology{Local: uint32(id), Regions: table},
		}
		r.start()
		replicator := r.replicator()
		replicators[r] = replicator
		joining.Go(func() error { return replicator.Join(r.patiently()) })
	}
	eu.must(joining.Wait())
	for r, replicator := range replicators {
		r.stopReplicator = testkit.Run(t, replicator.Run)
	}
	return eu, us
}

func (r *region) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *region) patiently() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), testkit.Patience)
	r.Cleanup(cancel)
	return ctx
}

func (r *region) start() {
	server, err := natsd.Start(r.config)
	r.must(err)
	m, err := mesh.Connect(r.config.Topology, 1, server.Dial, r.config.Logger)
	r.must(err)
	r.mesh = m
	r.stop = sync.OnceFunc(func() {
		m.Close()
		server.Stop()
	})
	r.Cleanup(r.stop)
}

func (r *region) shutDown() {
	r.stopReplicator()
	r.stop()
}

func (r *region) replicator() *replication.Replicator {
	r.must(eventlog.Ensure(r.Context(), r.mesh, r.config.Secret.Fingerprint()))
	replicator, err := replication.New(r.Context(), r.mesh, r.config.Logger, nil)
	r.must(err)
	return replicator
}

func (r *region) write(text string) uint64 {
	last, err := eventlog.LastInStripe(r.Context(), r.mesh.Local, 0)
	r.must(err)
	sequence, err := eventlog.AppendLink(r.Context(), r.mesh.Local, 0, last, []byte(text))
	r.must(err)
	return sequence
}

// awaitCopy waits until r's copy of another region's link log has a text at a sequence.
func (r *region) awaitCopy(of *region, sequence uint64, want string) {
	r.Helper()
	testkit.Eventually(r, func() error {
		message, err := eventlog.Get(r.Context(), r.mesh.Origin(of.config.Topology.Local), eventlog.Links, sequence)
		if message == nil || string(message.Data) != want {
			return errors.Join(fmt.Errorf("message %d is %v, want %q", sequence, message, want), err)
		}
		return nil
	})
}

func (r *region) awaitReport(of *region, reachable bool) {
	r.Helper()
	testkit.Eventually(r, func() error {
		statuses, err := replication.Report(r.Context(), r.mesh)
		if err != nil {
			return err
		}
		got := statuses[of.config.Topology.Local]
		if got.Reachable != reachable || reachable && *got.Behind != 0 {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
}

func TestLogsFlowBothWaysAndCatchUpAfterAnOutage(t *testing.T) {
	eu, us := newPair(t)
	us.awaitCopy(eu, eu.write("from eu"), "from eu")
	eu.awaitCopy(us, us.write("from us"), "from us")

	us.shutDown()
	missed := eu.write("while us is away")
	eu.awaitReport(us, false)
	us.start()
	replicator := us.replicator()
	us.must(replicator.Join(us.patiently()))
	testkit.Run(t, replicator.Run)
	us.awaitCopy(eu, missed, "while us is away")
	us.awaitReport(eu, true)
}

func TestARegionThatLostItsDisksIsRefusedUntilItAdoptsItsLogs(t *testing.T) {
	eu, us := newPair(t)
	eu.awaitCopy(us, us.write("before"), "before")
	us.shutDown()

	us.config.Dir = t.TempDir()
	us.start()
	if err := us.replicator().Join(us.patiently()); !errors.Is(err, replication.ErrDuplicate) {
		t.Fatalf("joining with empty logs: got %v", err)
	}
	adopted, err := replication.Adopt(us.patiently(), us.mesh, us.mesh.Local, func(string, uint64, uint64) {})
	us.must(err)
	if got := adopted[0]; got.Log != eventlog.Links || got.From != "eu" || got.Through != 1 || got.Epoch != 2 {
		t.Errorf("adopted %+v", got)
	}
	us.must(us.replicator().Join(us.patiently()))
	us.awaitCopy(us, 1, "before")
	us.write("after")
	eu.awaitCopy(us, 2, "after")
}

func TestLogsThatHaveGoneBackAreRefused(t *testing.T) {
	eu, us := newPair(t)
	us.shutDown()
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	us.must(os.CopyFS(snapshot, os.DirFS(us.config.Dir)))
	us.start()
	eu.awaitCopy(us, us.write("after the snapshot"), "after the snapshot")
	us.stop()

	us.config.Dir = snapshot
	us.start()
	if err := us.replicator().Run(us.patiently()); !errors.Is(err, replication.ErrRolledBack) {
		t.Fatalf("got %v", err)
	}
}

func TestATableWithoutAKnownRegionIsRefused(t *testing.T) {
	eu, _ := newPair(t)
	eu.must(replication.CheckWhole(t.Context(), eu.mesh))
	alone := &mesh.Mesh{Local: eu.mesh.Local, Origins: []*mesh.Origin{eu.mesh.Local}, Replicas: 1}
	if _, err := replication.New(t.Context(), alone, eu.config.Logger, nil); !errors.Is(err, replication.ErrRegionMissing) {
		t.Errorf("a start: got %v", err)
	}
	if err := replication.CheckWhole(t.Context(), alone); !errors.Is(err, replication.ErrRegionMissing) {
		t.Errorf("a backup: got %v", err)
	}
}

func TestLogsStillFlowAfterEachRegionHasRewrittenItsCopy(t *testing.T) {
	eu, us := newPair(t)
	var erased []uint64
	for range 20 {
		erased = append(erased, eu.write("erased"))
	}
	us.awaitCopy(eu, eu.write("kept"), "kept")
	for _, r := range []*region{eu, us} {
		origin := r.mesh.Origin(eu.config.Topology.Local)
		holdsErased := func() bool {
			message, err := eventlog.Get(t.Context(), origin, eventlog.Links, erased[0])
			r.must(err)
			return message != nil
		}
		if !holdsErased() {
			t.Fatal("one region's rewrite has reached the other's copy")
		}
		removed := make(chan error, 1)
		go func() { removed <- eventlog.Remove(t.Context(), origin, eventlog.Links, erased) }()
		var meanwhile []uint64
		for len(removed) == 0 {
			meanwhile = append(meanwhile, eu.write("meanwhile"))
		}
		r.must(<-removed)
		us.awaitCopy(eu, eu.write("later"), "later")
		for _, sequence := range meanwhile {
			us.awaitCopy(eu, sequence, "meanwhile")
		}
		eu.awaitCopy(us, us.write("back"), "back")
		if holdsErased() {
			t.Error("a removed message is still there")
		}
	}
}
