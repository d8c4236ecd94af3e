// Package tail follows a log from a stored place. It notices when the log is no
// longer the one that the place was taken from, as after a restore.
package tail

import (
	"context"
	"errors"
	"hash/crc32"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

const (
	watchEvery  = time.Second
	headTimeout = 2 * time.Second
)

// ErrReplaced means that the log must be read again from its start.
var ErrReplaced = errors.New("the log has been replaced")

// PlaceOf is the place just after a message.
func PlaceOf(message eventlog.Message) eventlog.Place {
	return eventlog.Place{Sequence: message.Sequence, Checksum: crc32.ChecksumIEEE(message.Data)}
}

// Follow is eventlog.Follow from a place. It can also fail with ErrReplaced.
// A place without a checksum is taken on trust.
func Follow(ctx context.Context, logger *slog.Logger, origin *mesh.Origin, log eventlog.Log, from eventlog.Place,
	handle func([]eventlog.Message) error,
) error {
	var reached atomic.Uint64
	reached.Store(from.Sequence)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return watch(ctx, origin, log, &reached) })
	group.Go(func() error {
		// The last message taken comes again, to be compared.
		return eventlog.Follow(ctx, logger, origin, log, max(from.Sequence, 1)-1, func(messages []eventlog.Message) error {
			if first := messages[0]; first.Sequence <= from.Sequence {
				if from.Checksum != 0 && PlaceOf(first) != from {
					return ErrReplaced
				}
				if messages = messages[1:]; len(messages) == 0 {
					return nil
				}
			}
			reached.Store(messages[len(messages)-1].Sequence)
			return handle(messages)
		})
	})
	return group.Wait()
}

// watch fails when the log ends before what was read from it, or its epoch
// changes. A follower would only wait, and then skip messages.
func watch(ctx context.Context, origin *mesh.Origin, log eventlog.Log, reached *atomic.Uint64) error {
	var epoch uint32
	for alive := true; alive; alive = retry.Pause(ctx, watchEvery) {
		read := reached.Load() // Before the head, which can then only be later.
		asking, done := context.WithTimeout(ctx, headTimeout)
		head, err := eventlog.LocalHead(asking, origin, log)
		done()
		if err != nil {
			continue // The follower reports outages.
		}
		if head.Sequence < read || epoch != 0 && head.Epoch != epoch {
			return ErrReplaced
		}
		epoch = head.Epoch
	}
	return ctx.Err()
}
