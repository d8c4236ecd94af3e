package lease

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

func setUp(t *testing.T) (context.Context, Leases, jetstream.KeyValue) {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	t.Cleanup(cancel)
	leases := Leases{Mesh: testmesh.New(t).Mesh, Identity: "store"}
	bucket, err := leases.Mesh.KV(ctx, bucketConfig)
	if err != nil {
		t.Fatal(err)
	}
	return ctx, leases, bucket
}

func TestHoldersTakeTurnsAfterADeadOne(t *testing.T) {
	ctx, leases, bucket := setUp(t)
	dead, err := bucket.Create(ctx, "store.job", nil)
	if err != nil {
		t.Fatal(err)
	}
	var inside atomic.Int32
	var group errgroup.Group
	for range 2 {
		group.Go(func() error {
			return leases.Hold(ctx, "job", func(ctx context.Context) error {
				defer inside.Add(-1)
				if inside.Add(1) != 1 {
					return errors.New("two hold the lease")
				}
				// Stays through a renewal, which gives the other time to ask.
				for first := uint64(0); retry.Pause(ctx, askEvery); {
					entry, err := bucket.Get(ctx, "store.job")
					switch {
					case err != nil:
						return err
					case entry.Revision() == dead:
						return errors.New("the dead holder still has the lease")
					case first == 0:
						first = entry.Revision()
					case entry.Revision() > first:
						return nil
					}
				}
				return ctx.Err()
			})
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestAJobEndsWhenItsLeaseIsTaken(t *testing.T) {
	ctx, leases, bucket := setUp(t)
	err := leases.Hold(ctx, "job", func(ctx context.Context) error {
		_, err := bucket.Put(ctx, "store.job", nil)
		<-ctx.Done()
		return err
	})
	if !errors.Is(err, ErrLost) {
		t.Errorf("got %v, want ErrLost", err)
	}
}

// unanswered is a bucket whose first renewals get no answer.
type unanswered struct {
	jetstream.KeyValue
	failures int
	renewed  func()
}

func (b *unanswered) Update(_ context.Context, _ string, _ []byte, revision uint64) (uint64, error) {
	if b.failures > 0 {
		b.failures--
		return 0, context.DeadlineExceeded
	}
	b.renewed()
	return revision, nil
}

func TestOnlyAPatientJobOutlastsAnUnansweredRenewal(t *testing.T) {
	for patience, want := range map[time.Duration]error{0: ErrLost, time.Hour: nil} {
		ctx, leases, bucket := setUp(t)
		leases.Patience = patience
		ctx, stop := context.WithCancel(ctx)
		err := leases.keep(ctx, &unanswered{KeyValue: bucket, failures: 1, renewed: stop}, "store.job", 1)
		stop()
		if !errors.Is(err, want) {
			t.Errorf("with a patience of %v: got %v, want %v", patience, err, want)
		}
	}
}

func TestAPatientJobTakesAnExpiredLeaseAgainUnlessAnotherHasIt(t *testing.T) {
	ctx, leases, bucket := setUp(t)
	const expired = 1000 // No key is at this revision.
	if _, err := leases.renew(ctx, bucket, "store.job", expired); !isTaken(err) {
		t.Errorf("without patience: got %v", err)
	}
	leases.Patience = time.Hour
	if _, err := leases.renew(ctx, bucket, "store.job", expired); err != nil {
		t.Errorf("with patience: got %v", err)
	}
	if _, err := leases.renew(ctx, bucket, "store.job", expired); !isTaken(err) {
		t.Errorf("held by another: got %v", err)
	}
}
