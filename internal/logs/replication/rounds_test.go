package replication_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/replication"
	"waypost/internal/testing/testkit"
)

// process is a replicator that counts its rounds, each of which opens the other region's link log once.
type process struct {
	jetstream.JetStream
	rounds atomic.Int64
	stop   func()
}

func (p *process) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if name == string(eventlog.Links) {
		p.rounds.Add(1)
	}
	return p.JetStream.Stream(ctx, name)
}

func (r *region) startProcess(mirroring *region) *process {
	other := r.mesh.Origin(mirroring.config.Topology.Local)
	p := &process{JetStream: other.Home}
	counted := &mesh.Origin{Region: other.Region, Conn: other.Conn, Copy: other.Copy, Home: p}
	own := &mesh.Mesh{Local: r.mesh.Local, Origins: []*mesh.Origin{r.mesh.Local, counted}, Replicas: 1}
	replicator, err := replication.New(r.Context(), own, r.config.Logger, nil)
	r.must(err)
	p.stop = testkit.Run(r.T, replicator.Run)
	return p
}

func TestOneProcessMakesTheRoundsUntilItStops(t *testing.T) {
	eu, us := newPair(t)
	eu.stopReplicator()
	working, standingBy := eu.startProcess(us), eu.startProcess(us)
	testkit.Eventually(t, func() error {
		if standingBy.rounds.Load() > working.rounds.Load() {
			working, standingBy = standingBy, working
		}
		if lead := working.rounds.Load() - standingBy.rounds.Load(); lead < 4 {
			return fmt.Errorf("one process has made only %d rounds more than the other", lead)
		}
		return nil
	})

	working.stop()
	before := standingBy.rounds.Load()
	testkit.Eventually(t, func() error {
		if made := standingBy.rounds.Load() - before; made < 3 {
			return fmt.Errorf("the other process has made %d rounds since", made)
		}
		return nil
	})
}
