package eventlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/mesh"
)

// LastBefore finds the last sequence in this region's copy whose message is not late, or 0. It bisects, so
// every message after a late one must be late too.
func LastBefore(ctx context.Context, origin *mesh.Origin, log Log, late func(Message) (bool, error)) (uint64, error) {
	stream, err := origin.Copy.Stream(ctx, string(log))
	if err != nil {
		return 0, fmt.Errorf("open %s's log %s: %w", origin.Name, log, err)
	}
	return bisect(ctx, stream, late)
}

func bisect(ctx context.Context, stream jetstream.Stream, late func(Message) (bool, error)) (last uint64, err error) {
	state := stream.CachedInfo().State
	low, high := max(state.FirstSeq, 1), state.LastSeq+1
	for low < high {
		middle := low + (high-low)/2
		message, err := firstFrom(ctx, stream, middle)
		isLate := message == nil
		if message != nil {
			isLate, err = late(*message)
		}
		switch {
		case err != nil:
			return 0, err
		case isLate:
			high = middle
		default:
			last = message.Sequence
			low = last + 1
		}
	}
	return last, nil
}

// firstFrom reads the first message at or after a sequence, or gives nil if there is none.
func firstFrom(ctx context.Context, stream jetstream.Stream, sequence uint64) (*Message, error) {
	return getOne(ctx, stream, sequence, jetstream.WithGetMsgSubject(">"))
}

func getOne(ctx context.Context, stream jetstream.Stream, sequence uint64, options ...jetstream.GetMsgOpt) (*Message, error) {
	message, err := stream.GetMsg(ctx, sequence, options...)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &Message{Sequence: message.Sequence, Data: message.Data, StoredAt: message.Time}, nil
}
