package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"waypost/internal/logs/mesh"
)

const (
	// Fewer messages are appended one by one, since even a small atomic batch costs several syncs.
	leastBatched = 8
	gatherFor    = 5 * time.Millisecond
	batchTimeout = time.Second
	// crowdLasts is how long after a crowd of appends the next ones still wait for others.
	crowdLasts = 100 * time.Millisecond
)

var errNotBatched = errors.New("not batched: append each message by itself")

// Batcher combines concurrent AppendLink calls, so that they share one sync to disk. Its queue is
// bounded by the number of callers, since each one blocks.
type Batcher struct {
	Origin *mesh.Origin

	mu      sync.Mutex
	waiting []*appending
	sending bool
	// callers are in Append now, and crowded is when there were last enough of them for a batch.
	callers int
	crowded time.Time
}

type appending struct {
	ctx      context.Context
	message  *nats.Msg
	done     chan struct{}
	sequence uint64
	err      error
}

// Append is AppendLink.
func (b *Batcher) Append(ctx context.Context, stripe Stripe, expected uint64, data []byte) (uint64, error) {
	inCrowd := b.arrive()
	defer b.leave()
	if !inCrowd {
		return AppendLink(ctx, b.Origin, stripe, expected, data)
	}
	a := &appending{ctx: ctx, done: make(chan struct{}), message: &nats.Msg{
		Subject: stripe.subject(), Data: data, Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(expected, 10)}},
	}}
	b.mu.Lock()
	b.waiting = append(b.waiting, a)
	if !b.sending {
		b.sending = true
		go b.sendAll()
	}
	b.mu.Unlock()
	<-a.done
	if errors.Is(a.err, errNotBatched) {
		return AppendLink(ctx, b.Origin, stripe, expected, data)
	}
	return a.sequence, a.err
}

// arrive reports whether there are likely to be enough callers for a batch. A few need not wait for one.
func (b *Batcher) arrive() (inCrowd bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.callers++
	if b.callers >= leastBatched {
		b.crowded = time.Now()
	}
	return time.Since(b.crowded) < crowdLasts
}

func (b *Batcher) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.callers--
}

func (b *Batcher) sendAll() {
	for {
		time.Sleep(gatherFor)
		b.mu.Lock()
		waiting := b.waiting
		b.waiting = nil
		b.sending = len(waiting) > 0
		b.mu.Unlock()
		if len(waiting) == 0 {
			return
		}
		var batch []*appending
		for _, a := range waiting {
			a.err = a.ctx.Err()
			if a.err == nil {
				batch = append(batch, a)
			}
		}
		last, err := b.send(batch)
		for i, a := range batch {
			a.sequence = last - uint64(len(batch)-1-i)
			a.err = err
		}
		for _, a := range waiting {
			close(a.done)
		}
	}
}

// send gives the last message's sequence. One conflict refuses the whole batch.
func (b *Batcher) send(batch []*appending) (uint64, error) {
	if len(batch) < leastBatched {
		return 0, errNotBatched
	}
	id := nuid.Next()
	for i, a := range batch {
		a.message.Header.Set("Nats-Batch-Id", id)
		a.message.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
	}
	for _, a := range batch[:len(batch)-1] {
		if err := b.Origin.Conn.PublishMsg(a.message); err != nil {
			return 0, errNotBatched // The server drops a batch that is never committed.
		}
	}
	commit := batch[len(batch)-1].message
	commit.Header.Set("Nats-Batch-Commit", "1")
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	reply, err := b.Origin.Conn.RequestMsgWithContext(ctx, commit)
	var ack struct {
		Seq   uint64
		Count int
		Error *jetstream.APIError
	}
	if err == nil {
		err = json.Unmarshal(reply.Data, &ack)
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("append a batch: %w", err)
	case ack.Error != nil:
		return 0, errNotBatched
	case ack.Count != len(batch):
		return 0, errors.New("append a batch: the server does not take atomic batches")
	}
	return ack.Seq, nil
}
