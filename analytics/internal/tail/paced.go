package tail

import (
	"context"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
)

// Bounds on what is gathered for one write.
const (
	gatheredMessages = 20_000
	gatheredBytes    = 16 << 20
)

// restFactor stretches the pace after a slow write, as in an import: a larger write costs less for each row.
const restFactor = 8

// Pace is the time from one write to the next: Least if Wanted tells of someone who waits, and otherwise Idle
// or up to restFactor times that.
type Pace struct {
	Least, Idle time.Duration
	Wanted      <-chan struct{}
}

// Paced suits a follower's handler to a store where each write is costly. It gathers
// all that the log holds into one call, and rests between calls unless there is a backlog.
func Paced(ctx context.Context, origin *mesh.Origin, log eventlog.Log, pace Pace,
	handle func([]eventlog.Message) error,
) func([]eventlog.Message) error {
	if pace == (Pace{}) {
		return handle
	}
	var gathered []eventlog.Message
	var head eventlog.HeadInfo
	size := 0
	return func(messages []eventlog.Message) error {
		if len(gathered) == 0 {
			asking, done := context.WithTimeout(ctx, headTimeout)
			head, _ = eventlog.LocalHead(asking, origin, log) // Without it, nothing is waited for.
			done()
		}
		gathered = append(gathered, messages...)
		for _, message := range messages {
			size += len(message.Data)
		}
		full := len(gathered) >= gatheredMessages || size >= gatheredBytes
		if !full && gathered[len(gathered)-1].Sequence < head.Sequence {
			return nil
		}
		began := time.Now()
		err := handle(gathered)
		gathered, size = nil, 0
		if err == nil && !full {
			took := time.Since(began)
			retry.Pause(ctx, pace.Least-took)
			rest := min(max(pace.Idle, restFactor*took), restFactor*pace.Idle) - time.Since(began)
			select {
			case <-time.After(rest):
			case <-pace.Wanted:
			case <-ctx.Done():
			}
		}
		return err
	}
}
