package scanner

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

// maxRetries keeps the saved progress well within one message.
const maxRetries = 500

// retryDelay grows fourfold from a second to a day, so a destination that is always refused costs little.
func retryDelay(failures uint32) time.Duration {
	return min(time.Second<<(2*min(failures-1, 10)), 24*time.Hour)
}

// setAside has a destination that got no verdict tried again later, so that it holds up no other.
func (r *run) setAside(j *job, destination string) {
	retry := j.retry
	if retry == nil {
		hash := r.digestOf(destination)
		retry = &pb.ScanRetry{Key: j.key.Proto(), Destination: hash[:], ChangedAt: timestampOf(j.changedAt)}
		known := slices.ContainsFunc(r.retries, func(other *pb.ScanRetry) bool {
			return link.KeyOf(other.GetKey()) == j.key && bytes.Equal(other.GetDestination(), hash[:])
		})
		if known {
			return
		}
		r.retries = append(r.retries, retry)
	}
	retry.Failures++
	retry.Due = timestamppb.New(time.Now().Add(retryDelay(retry.GetFailures())))
	if len(r.retries) > maxRetries {
		hopeless := slices.MaxFunc(r.retries, func(a, b *pb.ScanRetry) int { return cmp.Compare(a.GetFailures(), b.GetFailures()) })
		r.endRetry(hopeless)
		r.metrics.givenUp.Inc()
		r.logger.Warn("giving up on a destination until its link is clicked", "link", link.KeyOf(hopeless.GetKey()).String())
	}
}

func (r *run) endRetry(retry *pb.ScanRetry) {
	r.retries = slices.DeleteFunc(r.retries, func(other *pb.ScanRetry) bool { return other == retry })
}

// dueRetries queues a turn's worth. It ends those whose link no longer has the destination.
func (r *run) dueRetries(ctx context.Context) (*queue, error) {
	due := new(queue)
	if !slices.ContainsFunc(r.retries, isDue) {
		return due, nil
	}
	if err := r.awaitView(ctx); err != nil {
		return nil, err
	}
	for _, retry := range slices.Clone(r.retries) {
		if due.size() == r.turnSize || !isDue(retry) {
			continue
		}
		j, err := r.jobOfLink(ctx, link.KeyOf(retry.GetKey()))
		if err != nil {
			return nil, err
		}
		j.destinations = slices.DeleteFunc(j.destinations, func(destination string) bool {
			hash := r.digestOf(destination)
			return !bytes.Equal(hash[:], retry.GetDestination())
		})
		if len(j.destinations) == 0 || r.isErased(j) {
			r.endRetry(retry)
			continue
		}
		j.retry = retry
		due.add(j)
	}
	return due, nil
}

func isDue(retry *pb.ScanRetry) bool { return retry.GetDue().AsTime().Before(time.Now()) }

// awaitView waits until the view has all of this region's changes. Before that, a new destination looks like one that is gone.
func (r *run) awaitView(ctx context.Context) error {
	for _, cursor := range r.Reader.View.Cursors {
		if !cursor.Origin.Hosted {
			continue
		}
		if err := cursor.Sync(ctx); err != nil {
			return err
		}
	}
	return nil
}
