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
	// An atomic batch costs as much as several syncs, however small it is.
	leastBatched = 8
	gatherFor    = 5 * time.Millisecond
	batchTimeout = time.Second
)

var errAlone = errors.New("append it by itself")

// Batcher is AppendLink for many callers at once, who then share a sync. It holds no more than they do.
type Batcher struct {
	Origin *mesh.Origin

	mu      sync.Mutex
	waiting []*appending
	sending bool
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
	a := &appending{ctx: ctx, done: make(chan struct{}), message: &nats.Msg{
		Subject: stripe.subject(), Data: data, Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(expected, 10)}},
	}}
	b.mu.Lock()
	if b.waiting = append(b.waiting, a); !b.sending {
		b.sending = true
		go b.sendAll()
	}
	b.mu.Unlock()
	if <-a.done; errors.Is(a.err, errAlone) {
		return AppendLink(ctx, b.Origin, stripe, expected, data)
	}
	return a.sequence, a.err
}

func (b *Batcher) sendAll() {
	for {
		time.Sleep(gatherFor)
		b.mu.Lock()
		waiting := b.waiting
		b.waiting, b.sending = nil, len(waiting) > 0
		b.mu.Unlock()
		if len(waiting) == 0 {
			return
		}
		var batch []*appending
		for _, a := range waiting {
			if a.err = a.ctx.Err(); a.err == nil {
				batch = append(batch, a)
			}
		}
		last, err := b.send(batch)
		for i, a := range batch {
			a.sequence, a.err = last-uint64(len(batch)-1-i), err
		}
		for _, a := range waiting {
			close(a.done)
		}
	}
}

// send gives the last message's sequence. One conflict refuses the whole batch.
func (b *Batcher) send(batch []*appending) (uint64, error) {
	if len(batch) < leastBatched {
		return 0, errAlone
	}
	id := nuid.Next()
	for i, a := range batch {
		a.message.Header.Set("Nats-Batch-Id", id)
		if a.message.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1)); i < len(batch)-1 && b.Origin.Conn.PublishMsg(a.message) != nil {
			return 0, errAlone // Without its commit, the server drops it.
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
		return 0, errAlone
	case ack.Count != len(batch):
		return 0, errors.New("append a batch: the server does not take atomic batches")
	}
	return ack.Seq, nil
}
