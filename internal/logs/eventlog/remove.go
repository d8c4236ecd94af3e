package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
	// An external NATS cannot rewrite, and the embedded one logs why it did not.
	if worthRewriting(stream.CachedInfo().State, sequences) {
		if err := rewrite(ctx, origin, log, sequences); err == nil {
			return nil
		}
	}
	if err := removeEach(ctx, stream, sequences); err != nil {
		return fmt.Errorf("remove from %s's log %s: %w", origin.Name, log, err)
	}
	return nil
}

// worthRewriting weighs a rewrite, which pauses the logs for as long as it takes to read this one, against
// removeEach, which writes a block for each message.
func worthRewriting(state jetstream.StreamState, sequences []uint64) bool {
	const (
		handful    = 8
		blockBytes = 8 << 20
		// A log above largeLogBytes is paused only to save hours of removeEach.
		largeLogBytes = 1 << 30
		hoursOfWork   = 100_000
	)
	count := uint64(len(sequences))
	if count <= max(handful, state.Bytes/blockBytes) || state.Bytes > largeLogBytes && count < hoursOfWork {
		return false
	}
	// A rewrite cannot take the last message, whose sequence would be used again.
	return slices.Max(sequences) < state.LastSeq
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
