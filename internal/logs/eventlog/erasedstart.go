package eventlog

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/mesh"
)

// A click log's first sequence rises when messages expire, and also when an erasure removes the first ones.
// Only expiry loses anything, since an erasure leaves a copy of each. So a removal first notes which start
// of the log it is about to take, as "FROM-TO" in the stream's metadata.
const erasedStartKey = "waypost.erased_start"

// lastExpired is the last sequence that a log has lost at its start, or 0.
func lastExpired(info *jetstream.StreamInfo) uint64 {
	first := max(info.State.FirstSeq, 1)
	var from, to uint64
	_, err := fmt.Sscanf(info.Config.Metadata[erasedStartKey], "%d-%d", &from, &to)
	if err == nil && from <= first && first <= to {
		return from - 1
	}
	return first - 1
}

func markErasedStart(ctx context.Context, origin *mesh.Origin, removing []uint64) error {
	stream, err := origin.Copy.Stream(ctx, string(Clicks))
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	kept, err := firstKept(ctx, stream, slices.Sorted(slices.Values(removing)))
	if err != nil || kept == info.State.FirstSeq {
		return err
	}
	return mesh.ChangeStream(ctx, origin, string(Clicks), func(config *jetstream.StreamConfig) {
		config.Metadata[erasedStartKey] = fmt.Sprintf("%d-%d", lastExpired(info)+1, kept)
	})
}

// firstKept is the sequence at which a log will begin once some messages are gone. removing ascends.
func firstKept(ctx context.Context, stream jetstream.Stream, removing []uint64) (uint64, error) {
	isRemoved := func(sequence uint64) bool {
		_, found := slices.BinarySearch(removing, sequence)
		return found
	}
	for next := stream.CachedInfo().State.FirstSeq; ; next++ {
		if isRemoved(next) {
			continue
		}
		message, err := firstFrom(ctx, stream, next)
		if message == nil {
			return next, err
		}
		next = message.Sequence
		if !isRemoved(next) {
			return next, nil
		}
	}
}
