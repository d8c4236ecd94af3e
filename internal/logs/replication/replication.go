// Package replication keeps this region's copies of the other regions' logs. JetStream moves the
// events through durable mirrors; this package sets those up, and refuses the ones that would mix data.
package replication

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// requestTimeout is short, so that a request lost in a cut does not delay the recovery.
const requestTimeout = 2 * time.Second

// Replicator creates the mirrors and keeps them fed. Several can run in one region.
type Replicator struct {
	mesh     *mesh.Mesh
	logger   *slog.Logger
	notes    jetstream.KeyValue
	own      member
	compared sync.Map // The ids of the peers whose copies have been found to match.

	reachable, behind *prometheus.GaugeVec
}

// New checks that the table of regions still has every region that this one has known.
func New(ctx context.Context, m *mesh.Mesh, logger *slog.Logger, metrics prometheus.Registerer) (*Replicator, error) {
	var notes jetstream.KeyValue
	err := persist(ctx, logger, "open the region's notes", func() (err error) {
		notes, err = m.KV(ctx, jetstream.KeyValueConfig{Bucket: notesBucket})
		return err
	})
	if err != nil {
		return nil, err
	}
	identity, err := eventlog.OwnIdentity(ctx, m)
	if err != nil {
		return nil, err
	}
	factory := promauto.With(metrics)
	r := &Replicator{
		mesh: m, logger: logger, notes: notes, own: member{Name: m.Local.Name, Lineage: identity.Lineage, Epoch: identity.Epoch},
		reachable: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "waypost_region_reachable", Help: "1 while another region answers and its logs are mirrored.",
		}, []string{"origin"}),
		behind: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "waypost_region_behind_messages", Help: "How far a mirror was behind when its region last answered.",
		}, []string{"origin", "log"}),
	}
	if err := r.checkTable(ctx); err != nil {
		return nil, err
	}
	return r, persist(ctx, logger, "note the retired regions", func() error { return noteRetired(ctx, m) })
}

// persist repeats a request to this region's NATS, which can fail while a server is lost or a leader
// is elected. It gives up only at one of NATS's limits, or when ctx ends.
func persist(ctx context.Context, logger *slog.Logger, what string, request func() error) (err error) {
	answered := retry.Forever(ctx, logger, what, func() error {
		err = request()
		if errors.Is(err, mesh.ErrLimit) {
			return nil
		}
		return err
	})
	if !answered {
		return ctx.Err()
	}
	return err
}

// Join returns soon for a region that has served before. A new one first takes in the whole
// history of every other, and so also learns whether its id is free. It then waits for them to
// mirror it, since until then the links that it made would not work there.
func (r *Replicator) Join(ctx context.Context) error {
	joined, err := r.hasNote(ctx, joinedKey)
	if err != nil {
		return err
	}
	if joined {
		return r.forEachRemote(ctx, r.rejoin)
	}
	if err := r.forEachRemote(ctx, func(ctx context.Context, origin *mesh.Origin) error {
		if err := r.copyHistory(ctx, origin); err != nil {
			return err
		}
		return r.awaitFlow(ctx, origin)
	}); err != nil {
		return err
	}
	return persist(ctx, r.logger, "note that the region has joined", func() error {
		_, err := r.notes.PutString(ctx, joinedKey, "yes")
		return mesh.Explain(err)
	})
}

func (r *Replicator) copyHistory(ctx context.Context, origin *mesh.Origin) error {
	r.logger.Info("taking in another region's history before serving", "origin", origin.Name)
	heads, err := r.maintainWithRetry(ctx, origin)
	if err != nil {
		return err
	}
	for !r.holds(ctx, origin, heads) {
		if _, err := r.maintainWithRetry(ctx, origin); err != nil {
			return err
		}
		if !retry.Pause(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (r *Replicator) awaitFlow(ctx context.Context, origin *mesh.Origin) error {
	for logged := time.Now(); ; {
		err := r.flowsBothWays(ctx, origin)
		if err == nil || !retry.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
		if time.Since(logged) > 10*time.Second {
			r.logger.Warn("waiting for another region before serving", "origin", origin.Name, "reason", err)
			logged = time.Now()
		}
	}
}

// Run maintains the mirrors until ctx ends. It fails only if this region must not go on.
func (r *Replicator) Run(ctx context.Context) error { return r.forEachRemote(ctx, r.keepMirrored) }

// Ready is always nil: a region stays ready while it is cut off.
func (r *Replicator) Ready() error { return nil }

func (r *Replicator) forEachRemote(ctx context.Context, work func(context.Context, *mesh.Origin) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, origin := range r.mesh.Origins {
		if !origin.Hosted {
			group.Go(func() error { return work(ctx, origin) })
		}
	}
	return group.Wait()
}

// maintainWithRetry sets up or checks an origin's mirrors, retrying through a cut. It gives the ends of the origin's logs.
func (r *Replicator) maintainWithRetry(ctx context.Context, origin *mesh.Origin) (heads map[eventlog.Log]uint64, fatal error) {
	reachable := r.reachable.WithLabelValues(origin.Name)
	if !retry.Forever(ctx, r.logger, "mirror region "+origin.Name, func() (err error) {
		heads, err = r.maintain(ctx, origin)
		if isFatal(err) {
			fatal, err = err, nil
		}
		if err != nil {
			reachable.Set(0)
		}
		return err
	}) {
		return nil, ctx.Err()
	}
	reachable.Set(1)
	return heads, fatal
}

func (r *Replicator) maintain(ctx context.Context, origin *mesh.Origin) (map[eventlog.Log]uint64, error) {
	if err := r.checkWithPeer(ctx, origin); err != nil && !errors.Is(err, errNotCompared) {
		return nil, err
	}
	heads := map[eventlog.Log]uint64{}
	for _, log := range eventlog.Logs {
		head, held, err := r.maintainMirror(ctx, origin, log)
		if err != nil {
			return nil, fmt.Errorf("the log %s: %w", log, err)
		}
		heads[log] = head
		r.behind.WithLabelValues(origin.Name, string(log)).Set(float64(max(head, held) - held))
	}
	return heads, nil
}

func (r *Replicator) holds(ctx context.Context, origin *mesh.Origin, heads map[eventlog.Log]uint64) bool {
	for log, head := range heads {
		if info, err := streamInfo(ctx, origin.Copy, log); err != nil || info.State.LastSeq < head {
			return false
		}
	}
	return true
}

func openStream(ctx context.Context, js jetstream.JetStream, log eventlog.Log) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return js.Stream(ctx, string(log))
}

func streamInfo(ctx context.Context, js jetstream.JetStream, log eventlog.Log) (*jetstream.StreamInfo, error) {
	stream, err := openStream(ctx, js, log)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}
