package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/base/retry"
	"waypost/internal/logs/mesh"
)

// Remove overwrites messages in this region's copy. One that is gone already is no error.
func Remove(ctx context.Context, origin *mesh.Origin, log Log, sequences []uint64) error {
	if log == Clicks && len(sequences) > 0 {
		if err := markErasedStart(ctx, origin, sequences); err != nil {
			return fmt.Errorf("prepare a removal from %s's log %s: %w", origin.Name, log, err)
		}
	}
	err := askEmbedded(ctx, origin, log, sequences)
	if errors.Is(err, nats.ErrNoResponders) {
		err = removeEach(ctx, origin, log, sequences)
	}
	if err != nil {
		return fmt.Errorf("remove from %s's log %s: %w", origin.Name, log, err)
	}
	return nil
}

// removeEach has an external JetStream rewrite a block for each message. Its API has no cheaper way: a plain delete
// leaves the content in the block, even when that is rewritten for another message.
func removeEach(ctx context.Context, origin *mesh.Origin, log Log, sequences []uint64) error {
	stream, err := origin.Copy.Stream(ctx, string(log))
	if err != nil {
		return err
	}
	if log == Clicks && len(sequences) > 0 && !ExpiresByPurge(stream.CachedInfo().Config) {
		if err := takeOverExpiry(ctx, origin); err != nil {
			return err
		}
	}
	for _, sequence := range sequences {
		if err := checkEveryReplica(ctx, stream); err != nil {
			return err
		}
		began := time.Now()
		err := stream.SecureDeleteMsg(ctx, sequence)
		if err := UnlessGone(ctx, stream, sequence, err); err != nil {
			return err
		}
		// The stream is locked during a rewrite, so leave it to others for as long again.
		if !retry.Pause(ctx, time.Since(began)) {
			return ctx.Err()
		}
	}
	return nil
}

// checkEveryReplica fails while a replica is down or behind. One that catches up from a snapshot learns only
// that a message is deleted, and keeps its content on disk.
func checkEveryReplica(ctx context.Context, stream jetstream.Stream) error {
	info, err := stream.Info(ctx)
	if err != nil {
		return err
	}
	if names := mesh.Laggards(info); len(names) > 0 {
		return fmt.Errorf("waiting for the NATS server %s, whose copy must be overwritten too", strings.Join(names, " and "))
	}
	return nil
}

// UnlessGone returns the error of a message's deletion, or nil if the message is gone anyway.
func UnlessGone(ctx context.Context, stream jetstream.Stream, sequence uint64, err error) error {
	if err == nil {
		return nil
	}
	_, readErr := stream.GetMsg(ctx, sequence)
	if errors.Is(readErr, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}
