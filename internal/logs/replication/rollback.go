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

// firstContact is how long a start waits for another region's word before it serves without it.
const firstContact = 1500 * time.Millisecond

// ErrRolledBack means that this region's logs are older than another region's copies of them.
// New events would reuse sequences that the mirrors have, and never reach them.
var ErrRolledBack = errors.New("this region's logs have gone back, as after a restore: run `waypost region reseed` on an empty data folder")

// errNotCompared can last: a peer links to this region only once it has the regions file that names it.
var errNotCompared = errors.New("it has not said what it holds of this region's logs")

func isFatal(err error) bool { return errors.Is(err, ErrDuplicate) || errors.Is(err, ErrRolledBack) }

// vouch has a live region confirm that this one may write: its id is its own, and its logs whole.
func (r *Replicator) vouch(ctx context.Context, peer *mesh.Origin) error {
	if peer.Retired() {
		return nil
	}
	if err := r.introduce(ctx, peer); err != nil {
		return err
	}
	if _, done := r.compared.Load(peer.ID); done {
		return nil
	}
	for _, origin := range r.mesh.Origins {
		for _, log := range eventlog.Logs {
			if !origin.Hosted {
				break
			}
			if err := compareCopy(ctx, peer, origin, log); err != nil {
				return err
			}
		}
	}
	r.compared.Store(peer.ID, true)
	return nil
}

// compareCopy goes by the last message's time, which a mirror keeps.
func compareCopy(ctx context.Context, peer, origin *mesh.Origin, log eventlog.Log) error {
	there, err := jetstream.NewWithDomain(origin.Conn, mesh.Domain(peer.ID))
	if err != nil {
		return err
	}
	copied, err := streamInfo(ctx, there, log)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNotCompared, err)
	}
	own, err := openStream(ctx, origin.Copy, log)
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
	for err := r.vouch(asking, origin); err != nil; err = r.vouch(asking, origin) {
		if isFatal(err) {
			return err
		}
		if !retry.Pause(asking, 50*time.Millisecond) {
			break
		}
	}
	if _, err := r.notes.Get(ctx, refillingKey(origin.ID)); err != nil {
		return nil // Most often, there is no such note.
	}
	return r.takeIn(ctx, origin)
}
