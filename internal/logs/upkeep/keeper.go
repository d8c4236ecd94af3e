package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	roundEvery = 3 * time.Second
	warnEvery  = time.Minute
	// safeShare is the most of a lowered bound that may be taken up by what must not be dropped.
	// The rest is room for what arrives meanwhile.
	safeShare = 0.5
)

// Keeper applies the mesh's settings to the streams that exist. Several can run in one region.
type Keeper struct {
	mesh   *mesh.Mesh
	logger *slog.Logger

	// A process sets each log's bound once, so that two which disagree do not take turns. first has
	// the bound that it found, and settled the logs that it is done with.
	first   map[string]eventlog.Bound
	settled map[string]bool
	warned  time.Time

	latest atomic.Pointer[snapshot]
}

// snapshot is what a round has found.
type snapshot struct {
	logs []*pb.LogStatus
	// accountShare is how much of the account's storage is in use, or zero if that is unlimited.
	accountShare float64
}

// NewKeeper changes nothing yet.
func NewKeeper(m *mesh.Mesh, logger *slog.Logger) *Keeper {
	k := &Keeper{mesh: m, logger: logger, first: map[string]eventlog.Bound{}, settled: map[string]bool{}}
	k.latest.Store(&snapshot{})
	return k
}

// Logs is the latest round's report.
func (k *Keeper) Logs() []*pb.LogStatus { return k.latest.Load().logs }

// ApplyBounds tries once to give the logs that are written here the operator's bounds. Run tries again.
func (k *Keeper) ApplyBounds(ctx context.Context) {
	if k.mesh.Bounds == (mesh.Bounds{}) {
		return
	}
	streams, err := openStreams(ctx, k.mesh)
	for _, s := range streams {
		if s.Stream != nil && s.isLog() && s.origin.Hosted {
			err = errors.Join(err, k.applyOwnBound(ctx, s))
		}
	}
	k.warn(ctx, err)
}

// Run repeats its round until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	var previous error
	for {
		err := k.round(ctx)
		if previous != nil { // One failure is normal while a stream elects its leader.
			k.warn(ctx, err)
		}
		previous = err
		if !retry.Tick(ctx, roundEvery) {
			return ctx.Err()
		}
	}
}

func (k *Keeper) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && time.Since(k.warned) > warnEvery {
		k.logger.Warn("the logs are not yet as they should be; trying again", "error", err)
		k.warned = time.Now()
	}
}

func (k *Keeper) round(ctx context.Context) error {
	streams, openErr := openStreams(ctx, k.mesh)
	logs, describeErr := describeAll(ctx, k.mesh, streams)
	k.latest.Store(&snapshot{logs: logs, accountShare: k.accountShare(ctx)})
	failures := []error{openErr, describeErr}
	for _, s := range streams {
		if s.Stream == nil {
			continue
		}
		failures = append(failures, k.raiseReplicas(ctx, s))
		switch {
		case s.isLog() && s.origin.Hosted:
			failures = append(failures, k.applyOwnBound(ctx, s))
		case s.isClickLog():
			failures = append(failures, k.followSource(ctx, s))
		}
		if eventlog.ExpiresByPurge(s.CachedInfo().Config) {
			failures = append(failures, eventlog.Expire(ctx, s))
		}
	}
	return errors.Join(failures...)
}

func (k *Keeper) accountShare(ctx context.Context) (share float64) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	account, err := k.mesh.Local.Copy.AccountInfo(ctx)
	if err != nil {
		return k.latest.Load().accountShare
	}
	tier, tiered := account.Tiers[fmt.Sprint("R", k.mesh.Replicas)]
	if !tiered {
		tier = account.Tier
	}
	if tier.Limits.MaxStore <= 0 {
		return 0
	}
	return float64(tier.Store) / float64(tier.Limits.MaxStore)
}

// raiseReplicas never lowers them. The stream keeps serving while the new replicas copy it, and its durable consumers follow.
func (k *Keeper) raiseReplicas(ctx context.Context, s stream) error {
	had := s.CachedInfo().Config.Replicas
	if had >= k.mesh.Replicas {
		return nil
	}
	err := mesh.ChangeStream(ctx, s.origin, s.name, func(config *jetstream.StreamConfig) {
		config.Replicas = max(config.Replicas, k.mesh.Replicas)
	})
	if err != nil {
		return fmt.Errorf("raise %s from %d to %d replicas: %w", s, had, k.mesh.Replicas, err)
	}
	k.logger.Info("raised a log's replicas", "log", s.String(), "from", had, "to", k.mesh.Replicas)
	return nil
}

func (k *Keeper) applyOwnBound(ctx context.Context, s stream) error {
	// A retired region's log is a mirror until it is adopted.
	if k.settled[s.String()] || eventlog.IdentityOf(s.CachedInfo()).Copy {
		return nil
	}
	has := eventlog.BoundOf(s.CachedInfo().Config)
	if first, seen := k.first[s.String()]; seen && first != has {
		k.settled[s.String()] = true // Another process has set it since, and the later setting holds.
		return nil
	}
	k.first[s.String()] = has
	err := k.setBound(ctx, s, eventlog.Wanted(k.mesh, eventlog.Log(s.name)))
	k.settled[s.String()] = err == nil
	return err
}

// followSource gives a mirror the bound that its origin's region has chosen.
func (k *Keeper) followSource(ctx context.Context, s stream) error {
	asking, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	source, err := s.origin.Home.Stream(asking, s.name)
	if err != nil || eventlog.IdentityOf(source.CachedInfo()).Copy {
		return nil // The replicator reports a region that is away.
	}
	return k.setBound(ctx, s, eventlog.BoundOf(source.CachedInfo().Config))
}

func (k *Keeper) setBound(ctx context.Context, s stream, wanted eventlog.Bound) error {
	has := eventlog.BoundOf(s.CachedInfo().Config)
	wanted = wanted.Or(has)
	if wanted == has {
		return nil
	}
	err := k.checkLowering(ctx, s, loweredPart(has, wanted))
	if err == nil {
		err = mesh.ChangeStream(ctx, s.origin, s.name, wanted.ApplyTo)
	}
	if err != nil {
		return fmt.Errorf("change the bound of %s: %w", s, err)
	}
	k.logger.Info("changed a log's bound", "log", s.String(),
		"bytes", wanted.Bytes, "age", wanted.Age, "former_bytes", has.Bytes, "former_age", has.Age)
	return nil
}

// loweredPart is wanted, with zero for whatever it does not lower.
func loweredPart(has, wanted eventlog.Bound) (lowered eventlog.Bound) {
	if has.Bytes == 0 || wanted.Bytes < has.Bytes {
		lowered.Bytes = wanted.Bytes
	}
	if has.Age == 0 || wanted.Age < has.Age {
		lowered.Age = wanted.Age
	}
	return lowered
}

// checkLowering guards against loss: JetStream drops whatever exceeds a new bound at once, in any kind of log.
func (k *Keeper) checkLowering(ctx context.Context, s stream, lowered eventlog.Bound) error {
	if lowered == (eventlog.Bound{}) {
		return nil
	}
	if !s.isClickLog() {
		held := s.CachedInfo().State.Bytes
		if float64(held) > safeShare*float64(lowered.Bytes) {
			return fmt.Errorf("it holds %d bytes, and a lower size must be at least twice that", held)
		}
		return nil
	}
	backlogs, err := measureBacklogs(ctx, k.mesh, s)
	if err != nil {
		return err
	}
	// A stats store is listed only once this version has run on it. Until then, nothing counts as read.
	if len(backlogs) == 0 && s.origin.Hosted {
		unread, err := measureAfter(ctx, s, 0)
		if err != nil {
			return err
		}
		unread.reader = "first stats store"
		backlogs = append(backlogs, unread)
	}
	for _, unread := range backlogs {
		if unread.shareOf(lowered) > safeShare {
			return fmt.Errorf("the lower bound waits until the %s has caught up, which would lose clicks", unread.reader)
		}
	}
	return nil
}
