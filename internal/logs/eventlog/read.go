package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

// Message is one entry of a log.
type Message struct {
	Sequence uint64
	Data     []byte
	// StoredAt is when it was appended, or restored. Only a message that is read by itself has it.
	StoredAt time.Time

	subject string
}

const (
	maxBatchMessages = 2000
	maxBatchBytes    = 8 << 20
	heartbeat        = time.Second
	skippedPause     = 250 * time.Millisecond

	lookForEmptyEvery = 250 * time.Millisecond
)

// Follow hands the messages after a sequence to handle, in order and each once, until ctx ends or
// handle fails. It outlasts NATS outages. Batches are as large as what has already arrived.
// Sequences can jump where a log has dropped messages, as the click log does with age.
// A view that keeps its place uses a Follower instead.
func Follow(ctx context.Context, logger *slog.Logger, origin *mesh.Origin, log Log, after uint64, handle func([]Message) error) error {
	damageLog := rate.Sometimes{Interval: 30 * time.Second}
	for ctx.Err() == nil {
		var current *reader
		what := fmt.Sprintf("follow %s's log %s", origin.Name, log)
		if !retry.Forever(ctx, logger, what, func() (err error) {
			current, err = openReader(ctx, origin, log, after)
			return err
		}) {
			break
		}
		for batch := current.next(); batch != nil; batch = current.next() {
			if err := handle(batch); err != nil {
				current.close()
				return err
			}
			after = batch[len(batch)-1].Sequence
		}
		cause := current.close()
		logger.Debug("reopening", "task", what, "cause", cause)
		if errors.Is(cause, errSkipped) {
			// The next reader can be placed on another replica.
			damageLog.Do(func() { logger.Error("cannot read on", "task", what, "error", cause) })
			retry.Pause(ctx, skippedPause)
		}
	}
	return ctx.Err()
}

// reader is one consumer. On any anomaly it ends and a new one takes over under a fresh name:
// nats.go's ordered consumer, which does the like, can stall after a leader change.
type reader struct {
	arrived chan Message
	// room bounds the bytes in arrived.
	room   *semaphore.Weighted
	cancel context.CancelFunc
	err    error // Set before arrived is closed.
}

func openReader(ctx context.Context, origin *mesh.Origin, log Log, after uint64) (*reader, error) {
	consumer, err := createConsumer(ctx, origin, log, after)
	if err != nil {
		return nil, err
	}
	// The count sizes a channel in nats.go. Without one it has room for a million messages, and with a
	// small one it overflows on the server's notices that the bytes are used up.
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(maxBatchMessages, maxBatchBytes), jetstream.PullExpiry(10*time.Second),
		jetstream.PullHeartbeat(heartbeat), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &reader{arrived: make(chan Message, maxBatchMessages), room: semaphore.NewWeighted(maxBatchBytes), cancel: cancel}
	context.AfterFunc(ctx, messages.Stop)
	go func() {
		defer close(r.arrived)
		r.err = r.receive(ctx, messages, after, newGapChecker(origin, log, consumer.CachedInfo()))
		dropConsumer(origin, log, consumer.CachedInfo().Name)
	}()
	return r, nil
}

func (r *reader) receive(ctx context.Context, messages jetstream.MessagesContext, after uint64, gaps *gapChecker) error {
	for delivery := uint64(1); ; delivery++ {
		message, err := messages.Next()
		if err != nil {
			return err
		}
		meta, err := message.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != delivery {
			return errors.New("a delivery was lost")
		}
		if meta.Sequence.Stream <= after {
			continue // A mirror that is being filled again has not got that far.
		}
		if err := gaps.check(ctx, after, meta.Sequence.Stream); err != nil {
			return err
		}
		after = meta.Sequence.Stream
		if err := r.room.Acquire(ctx, weightOf(message.Data())); err != nil {
			return err
		}
		select {
		case r.arrived <- Message{Sequence: meta.Sequence.Stream, Data: message.Data(), subject: message.Subject()}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// weightOf lets even a message above the bound pass, alone.
func weightOf(data []byte) int64 { return min(int64(len(data)), maxBatchBytes) }

// next waits for a message and adds those behind it. It gives nil when the reader has ended.
func (r *reader) next() []Message {
	var batch []Message
	size := 0
	for message := range r.arrived {
		r.room.Release(weightOf(message.Data))
		batch = append(batch, message)
		size += len(message.Data)
		if len(r.arrived) == 0 || len(batch) == maxBatchMessages || size >= maxBatchBytes {
			break
		}
	}
	return batch
}

func (r *reader) close() error {
	r.cancel()
	for range r.arrived {
		continue // Until the receiver has ended.
	}
	return r.err
}

// Read hands over the messages in (after, through] and returns.
func Read(ctx context.Context, logger *slog.Logger, origin *mesh.Origin, log Log, after, through uint64, handle func([]Message) error) error {
	if after >= through {
		return nil
	}
	reached := errors.New("reached the end")
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if log == Clicks {
		go func() {
			awaitEmpty(ctx, origin, log) // It can empty with age, and the read would then wait for the next click.
			end(reached)
		}()
	}
	err := Follow(ctx, logger, origin, log, after, func(batch []Message) error {
		ended := batch[len(batch)-1].Sequence >= through
		for len(batch) > 0 && batch[len(batch)-1].Sequence > through {
			batch = batch[:len(batch)-1]
		}
		if len(batch) > 0 {
			if err := handle(batch); err != nil {
				return err
			}
		}
		if ended {
			return reached
		}
		return nil
	})
	if errors.Is(err, reached) || errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), reached) {
		return nil
	}
	return err
}

// awaitEmpty returns once this region's copy of a log holds nothing, or ctx has ended.
func awaitEmpty(ctx context.Context, origin *mesh.Origin, log Log) {
	for retry.Pause(ctx, lookForEmptyEvery) {
		stream, err := origin.Copy.Stream(ctx, string(log))
		if err == nil && stream.CachedInfo().State.Msgs == 0 {
			return
		}
	}
}
