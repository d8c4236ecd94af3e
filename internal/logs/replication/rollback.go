package replication

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// firstContact is how long a starting region waits for a peer's answer before it serves anyway.
const firstContact = 1500 * time.Millisecond

// ErrRolledBack means that this region's logs are older than another region's copies of them.
// New events would reuse sequences that the mirrors have, and never reach them.
var ErrRolledBack = errors.New("this region's logs have gone back, as after a restore: run `waypost region reseed` on an empty data folder")

// errNotCompared can persist for a long time: a peer links to this region only once it has the regions file that names it.
var errNotCompared = errors.New("it has not said what it holds of this region's logs")

func isFatal(err error) bool { return errors.Is(err, ErrDuplicate) || errors.Is(err, ErrRolledBack) }

// checkWithPeer checks with a live peer that this region may write: no other system has its id, and its logs have not gone back.
func (r *Replicator) checkWithPeer(ctx context.Context, peer *mesh.Origin) error {
	if peer.Retired() {
		return nil
	}
	if err := r.claimID(ctx, peer); err != nil {
		return err
	}
	if r.hasCompared(peer) {
		return nil
	}
	for _, origin := range r.mesh.Origins {
		if !origin.Hosted {
			continue
		}
		for _, log := range eventlog.Logs {
			if err := compareCopy(ctx, peer, origin, log); err != nil {
				return err
			}
		}
	}
	r.compared.Store(peer.ID, true)
	return nil
}

// hasCompared reports whether the peer's copies are known to match this region's logs. A retired peer keeps none.
func (r *Replicator) hasCompared(peer *mesh.Origin) bool {
	_, done := r.compared.Load(peer.ID)
	return done || peer.Retired()
}

// compareCopy checks that the last message of a peer's copy is in the log here. It compares their
// timestamps, which a mirror preserves.
func compareCopy(ctx context.Context, peer, origin *mesh.Origin, log eventlog.Log) error {
	there, err := jetstream.NewWithDomain(origin.Conn, mesh.Domain(peer.ID))
	if err != nil {
		return err
	}
	// A copy that is not found is no proof: the peer may be reopening its logs after an erasure.
	copied, err := streamInfo(ctx, there, log)
	if err != nil {
		return fmt.Errorf("%w: %w", errNotCompared, err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	own, err := origin.HomeStream(ctx, string(log))
	if err != nil {
		return err
	}
	identity, last := eventlog.IdentityOf(own.CachedInfo()), copied.State.LastSeq
	if identity.Copy || eventlog.IdentityOf(copied).Epoch != identity.Epoch || copied.State.Msgs == 0 {
		return nil
	}
	message, err := own.GetMsg(ctx, last)
	if last > own.CachedInfo().State.LastSeq || err == nil && !message.Time.Equal(copied.State.LastTime) {
		return fmt.Errorf("region %s has another message %d of the log %s, so %w", peer.Name, last, log, ErrRolledBack)
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil // It has expired.
	}
	return err
}

// rejoin gives each peer a moment to object, and waits for any copy that is being filled again:
// until then this region would lack blocks and revocations that it once had.
func (r *Replicator) rejoin(ctx context.Context, origin *mesh.Origin) error {
	asking, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	for {
		err := r.checkWithPeer(asking, origin)
		if isFatal(err) {
			return err
		}
		if err == nil || !retry.Pause(asking, 50*time.Millisecond) {
			break
		}
	}
	refilling, err := r.hasNote(ctx, refillingKey(origin.ID))
	if err != nil || !refilling {
		return err
	}
	return r.copyHistory(ctx, origin)
}
