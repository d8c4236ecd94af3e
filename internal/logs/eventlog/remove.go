package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

// Remove overwrites messages in this region's copy. One that is gone already is no error.
func Remove(ctx context.Context, origin *mesh.Origin, log Log, sequences []uint64) error {
	stream, err := origin.Copy.Stream(ctx, string(log))
	if err != nil {
		return fmt.Errorf("open %s's log %s: %w", origin.Name, log, err)
	}
	rewriting := worthRewriting(stream.CachedInfo().State, sequences)
	if rewriting {
		err = rewrite(ctx, origin, log, sequences)
	}
	if !rewriting || errors.Is(err, nats.ErrNoResponders) {
		err = removeEach(ctx, stream, sequences)
	}
	if err != nil {
		return fmt.Errorf("remove from %s's log %s: %w", origin.Name, log, err)
	}
	return nil
}

// worthRewriting reports whether removeEach would write more than the whole log. A rewrite pauses the logs, so
// it is never used for a handful of messages. Nor can it take the last message, whose sequence would be reused.
func worthRewriting(state jetstream.StreamState, sequences []uint64) bool {
	const handful, blockBytes = 8, 8 << 20
	return uint64(len(sequences)) > max(handful, state.Bytes/blockBytes) && slices.Max(sequences) < state.LastSeq
}

// removeEach has JetStream rewrite a block for each message. Its API has no cheaper way: a plain delete
// leaves the content in the block, even when that is rewritten for another message.
func removeEach(ctx context.Context, stream jetstream.Stream, sequences []uint64) error {
	for _, sequence := range sequences {
		began := time.Now()
		err := stream.SecureDeleteMsg(ctx, sequence)
		if err != nil {
			_, readErr := stream.GetMsg(ctx, sequence)
			if !errors.Is(readErr, jetstream.ErrMsgNotFound) {
				return err
			}
		}
		// The stream is locked during a rewrite, so leave it to others for as long again.
		if !retry.Pause(ctx, time.Since(began)) {
			return ctx.Err()
		}
	}
	return nil
}
