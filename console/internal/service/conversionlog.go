package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	// maxBatchReports keeps a batch far below a message's limit.
	maxBatchReports = 200
	appendTimeout   = 5 * time.Second
	// batchEvery bounds the batches that a sender can cause, since edges take unread batches as a reason to sample.
	batchEvery = 25 * time.Millisecond
)

// conversionLog appends reports to the click log, as batches without clicks, which a build that knows no
// conversions passes over. Each batch costs every region a sync, so the reports that come during one append share the next.
type conversionLog struct {
	origin *mesh.Origin
	// bootID and counter name the batches, as at an edge.
	bootID uint64

	mu      sync.Mutex
	counter uint64
	last    *reportBatch
}

type reportBatch struct {
	*pb.ClickBatch
	closedAt time.Time // to further reports; zero while it is open
	done     chan struct{}
	err      error // set before done is closed
}

func newConversionLog(origin *mesh.Origin) *conversionLog {
	none := &reportBatch{closedAt: time.Now(), done: make(chan struct{})}
	close(none.done)
	return &conversionLog{origin: origin, bootID: rand.Uint64(), last: none}
}

// append returns nil once the report is on disk. It does not end with its caller, since others can share its batch.
func (l *conversionLog) append(ctx context.Context, report *pb.Conversion) error {
	batch, previous := l.join(report)
	if previous != nil {
		batch.err = l.send(context.WithoutCancel(ctx), batch, previous)
		close(batch.done)
	}
	<-batch.done
	return batch.err
}

// join adds a report to the open batch. Whoever opens one also gets the batch before it, and must send theirs.
func (l *conversionLog) join(report *pb.Conversion) (batch, previous *reportBatch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.last.closedAt.IsZero() || len(l.last.Conversions) == maxBatchReports {
		previous = l.last
		l.counter++
		l.last = &reportBatch{
			ClickBatch: &pb.ClickBatch{MinReader: 1, BootId: l.bootID, Counter: l.counter, Region: l.origin.ID, FlushedAt: timestamppb.Now()},
			done:       make(chan struct{}),
		}
	}
	l.last.Conversions = append(l.last.Conversions, report)
	return l.last, previous
}

func (l *conversionLog) send(ctx context.Context, batch, previous *reportBatch) error {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	<-previous.done // It began earlier, with the same timeout.
	time.Sleep(time.Until(previous.closedAt.Add(batchEvery)))
	l.mu.Lock()
	batch.closedAt = time.Now()
	l.mu.Unlock()
	encoded, err := proto.Marshal(batch.ClickBatch)
	if err != nil {
		return err
	}
	return eventlog.PublishClicks(ctx, l.origin, fmt.Sprintf("%x-%d", l.bootID, batch.GetCounter()), encoded)
}
