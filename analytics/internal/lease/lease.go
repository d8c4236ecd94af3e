// Package lease lets one process at a time do a job. A holder that is paused can
// overlap with the next, so the job must be safe without it.
package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

const (
	// Life is how long a lease outlasts its holder.
	Life       = 2 * time.Second
	renewEvery = 500 * time.Millisecond
	askEvery   = 250 * time.Millisecond
)

// ErrLost is the cause with which a job's context ends when its lease could not be renewed.
var ErrLost = errors.New("the lease was lost")

// The TTL is set on the bucket, because updating a key drops the key's own TTL.
var bucketConfig = jetstream.KeyValueConfig{Bucket: "analytics_leases", TTL: Life}

// Leases are those of one store.
type Leases struct {
	Mesh *mesh.Mesh
	// Identity is the store's. If it is "", every job runs at once.
	Identity string
	// Patience is how long a job goes on while NATS can neither renew its lease nor refuse to.
	Patience time.Duration
}

// Hold waits for the named lease and runs job while it lasts.
func (l Leases) Hold(ctx context.Context, name string, job func(context.Context) error) error {
	if l.Identity == "" {
		return job(ctx)
	}
	bucket, err := l.Mesh.KV(ctx, bucketConfig)
	if err != nil {
		return err
	}
	key := l.Identity + "." + name
	revision, err := acquire(ctx, bucket, key)
	if err != nil {
		return fmt.Errorf("take the lease %s: %w", name, err)
	}
	held, end := context.WithCancelCause(ctx)
	released := make(chan struct{})
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(released)
		end(l.keep(working, bucket, key, revision))
	}()
	err = job(held)
	lost := context.Cause(held)
	stop()
	<-released
	if errors.Is(lost, ErrLost) && (err == nil || errors.Is(err, context.Canceled)) {
		return lost
	}
	return err
}

func acquire(ctx context.Context, bucket jetstream.KeyValue, key string) (uint64, error) {
	for {
		asking, done := context.WithTimeout(ctx, Life)
		revision, err := bucket.Create(asking, key, nil)
		done()
		if !isTaken(err) {
			return revision, err
		}
		if !retry.Pause(ctx, askEvery) {
			return 0, ctx.Err()
		}
	}
}

func isTaken(err error) bool { return errors.Is(err, jetstream.ErrKeyExists) || mesh.IsConflict(err) }

// keep renews a lease until ctx ends, and then releases it. A renewal under way is not cancelled,
// because the release needs the latest revision.
func (l Leases) keep(ctx context.Context, bucket jetstream.KeyValue, key string, revision uint64) error {
	renewedAt := time.Now()
	for retry.Pause(ctx, renewEvery) {
		asking, done := context.WithTimeout(context.WithoutCancel(ctx), Life)
		renewed, err := l.renew(asking, bucket, key, revision)
		done()
		switch {
		case err == nil:
			revision = renewed
			renewedAt = time.Now()
		case isTaken(err), time.Since(renewedAt) > l.Patience:
			return fmt.Errorf("%w: %w", ErrLost, err)
		}
	}
	asking, done := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
	defer done()
	_ = bucket.Delete(asking, key, jetstream.LastRevision(revision)) // Otherwise it expires.
	return nil
}

// renew extends a lease. One that ran out during an election is taken again for a patient job, unless another has it now.
func (l Leases) renew(ctx context.Context, bucket jetstream.KeyValue, key string, revision uint64) (uint64, error) {
	renewed, err := bucket.Update(ctx, key, nil, revision)
	if mesh.IsConflict(err) && l.Patience > 0 {
		return bucket.Create(ctx, key, nil)
	}
	return renewed, err
}
