package eventlog

import (
	"cmp"
	"context"
	"time"

	"waypost/internal/base/giveway"
	"waypost/internal/base/retry"
)

// Bounds on what is gathered for one write.
const (
	fullMessages = 20_000
	fullBytes    = 16 << 20
)

// restFactor lengthens the rest after a slow write, as in an import: a larger write costs less for each row.
const restFactor = 8

// gapPatience is how long a write that nobody is waiting for gives way to quick requests.
const gapPatience = 100 * time.Millisecond

// Pace suits a follower to a store where each write is costly. The follower gathers all that the log
// holds into one write, and rests between writes unless there is a backlog.
type Pace struct {
	// Least is the shortest time from one write to the next.
	Least time.Duration
	// Idle is that time while nobody waits on the cursor. Slow writes stretch it, up to restFactor times.
	Idle time.Duration
	// Full is the number of messages that are written without gathering more or resting. Zero means 20,000.
	Full int
	// Longer, if set, is called before each rest. Its result replaces the idle time if it is longer.
	Longer func() time.Duration
}

func (p Pace) wrap(ctx context.Context, cursor *Cursor, write func([]Message) error) func([]Message) error {
	if p.Least == 0 && p.Idle == 0 && p.Full == 0 {
		return write
	}
	var waiting gathered
	var head HeadInfo
	return func(messages []Message) error {
		first := len(waiting.messages) == 0
		waiting.add(messages)
		if waiting.full(cmp.Or(p.Full, fullMessages)) {
			return write(waiting.take())
		}
		if first {
			head, _ = briefLocalHead(ctx, cursor.Origin, cursor.log) // On failure, write what has arrived.
		}
		if messages[len(messages)-1].Sequence < head.Sequence {
			return nil
		}
		began := time.Now()
		if err := write(waiting.take()); err != nil {
			return err
		}
		p.rest(ctx, began, cursor.awaited)
		return nil
	}
}

func (p Pace) rest(ctx context.Context, writeBegan time.Time, awaited <-chan struct{}) {
	took := time.Since(writeBegan)
	retry.Pause(ctx, p.Least-took)
	idle := min(max(p.Idle, restFactor*took), restFactor*p.Idle)
	if p.Longer != nil {
		idle = max(idle, p.Longer())
	}
	select {
	case <-time.After(idle - time.Since(writeBegan)):
		giveway.Before(ctx, gapPatience)
	case <-awaited:
	case <-ctx.Done():
	}
}

// gathered holds the messages of the next write.
type gathered struct {
	messages []Message
	bytes    int
}

func (g *gathered) add(messages []Message) {
	g.messages = append(g.messages, messages...)
	for _, message := range messages {
		g.bytes += len(message.Data)
	}
}

func (g *gathered) full(messages int) bool {
	return len(g.messages) >= messages || g.bytes >= fullBytes
}

func (g *gathered) take() []Message {
	messages := g.messages
	*g = gathered{}
	return messages
}
