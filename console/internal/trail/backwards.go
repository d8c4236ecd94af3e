package trail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

const (
	// A window is a number of sequences. Most pages need few, so it starts small and grows.
	firstWindow, largestWindow = 512, 32 << 10
	// A window that holds more than this is read again, smaller.
	windowBytes = 8 << 20
	// disorder is how far a log's times can be out of order: an event is dated before it is appended,
	// by one of several writers' clocks.
	disorder = time.Minute
)

var errWindowFull = errors.New("the window holds too much")

// backwards reads a log from its end, a window at a time, since JetStream only reads forwards.
// Through is where the unread part ends.
type backwards struct {
	Log
	filter Filter
	logger *slog.Logger
	window uint64
	// found are the last window's entries that are still to be visited, oldest first.
	found []*Entry
	// reached is the time of the oldest event read. It is zero before the first.
	reached time.Time
}

func (b *backwards) done() bool { return b.Through == 0 && len(b.found) == 0 }

func (b *backwards) peek() *Entry { return b.found[len(b.found)-1] }

func (b *backwards) drop() {
	b.found[len(b.found)-1] = nil
	b.found = b.found[:len(b.found)-1]
}

// next is the latest time that the next entry can have.
func (b *backwards) next() time.Time {
	if len(b.found) > 0 {
		return b.peek().at()
	}
	return b.reached
}

// unvisited is the last sequence that is still to be visited.
func (b *backwards) unvisited() uint64 {
	if len(b.found) > 0 {
		return b.peek().sequence
	}
	return b.Through
}

// readWindow reads the next window that erasure has left anything in. found must be empty.
func (b *backwards) readWindow(ctx context.Context) error {
	for b.Through > 0 {
		after := b.Through - min(b.window, b.Through)
		messages, size, err := b.read(ctx, after)
		if errors.Is(err, errWindowFull) {
			b.window = max(min(b.window, uint64(len(messages)))/2, 1)
			continue
		}
		if err != nil {
			return err
		}
		if size < windowBytes/2 {
			b.window = min(2*b.window, largestWindow)
		}
		if len(messages) > 0 {
			return b.take(messages, after)
		}
		b.Through = after
	}
	return nil
}

func (b *backwards) read(ctx context.Context, after uint64) (messages []eventlog.Message, size int, err error) {
	err = eventlog.Read(ctx, b.logger, b.Origin, b.Name, after, b.Through, func(batch []eventlog.Message) error {
		for _, message := range batch {
			messages = append(messages, message)
			size += len(message.Data)
			if size > windowBytes && len(messages) > 1 {
				return errWindowFull
			}
		}
		return nil
	})
	return messages, size, err
}

// take keeps the entries of a window that begins after a sequence, and moves on to the window before.
func (b *backwards) take(messages []eventlog.Message, after uint64) error {
	var found []*Entry
	for _, message := range messages {
		if !b.filter.mayMatch(b.Name, message.Data) {
			continue
		}
		entry, err := b.decode(message)
		if err != nil {
			return err
		}
		if b.filter.matches(entry) {
			found = append(found, entry)
		}
	}
	oldest, oldestErr := b.decode(messages[0])
	newest, newestErr := b.decode(messages[len(messages)-1])
	if err := errors.Join(oldestErr, newestErr); err != nil {
		return err
	}
	b.found = found
	b.reached = oldest.at()
	b.Through = after
	// Both ends must be too old, so that one event from a wrong clock does not end the search.
	tooOld := func(entry *Entry) bool { return entry.at().Add(disorder).Before(b.filter.Since) }
	if tooOld(oldest) && tooOld(newest) {
		b.Through = 0
	}
	return nil
}

func (l Log) decode(message eventlog.Message) (*Entry, error) {
	entry := &Entry{sequence: message.Sequence}
	var err error
	if l.Name == eventlog.Links {
		entry.Link, err = link.Decode(message.Data)
	} else {
		entry.Control = new(pb.ControlEvent)
		err = proto.Unmarshal(message.Data, entry.Control)
	}
	if err != nil {
		return nil, fmt.Errorf("read message %d of %s's log %s: %w", message.Sequence, l.Origin.Name, l.Name, err)
	}
	return entry, nil
}
