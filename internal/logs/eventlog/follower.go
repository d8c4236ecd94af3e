package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
)

const watchEvery = time.Second

// ErrResume has a Follower continue at once from the stored place, without reporting a failure.
var ErrResume = errors.New("resume from the stored place")

var errReplaced = errors.New("the log has been replaced")

// Unreadable marks an error that retrying cannot cure, such as an event that this build cannot decode.
type Unreadable struct{ Cause error }

func (u Unreadable) Error() string { return u.Cause.Error() }

func (u Unreadable) Unwrap() error { return u.Cause }

// Entry is a message with its decoded event.
type Entry[E any] struct {
	Message
	Event E
}

// Follower feeds one log to a view. It resumes from the view's stored place, at the start and after
// every error, and checks first that the place belongs to this log.
type Follower[E any] struct {
	// Cursor names the log, and advances after each Apply.
	Cursor *Cursor
	Logger *slog.Logger
	// Stored reads the view's place. If it is nil, the view starts at the beginning of the log.
	Stored func(context.Context) (Place, error)
	// Decode stops the follower if it fails. The events before that message are still applied.
	Decode func(Message) (E, error)
	// Apply gets at least one entry, in the log's order.
	Apply func(context.Context, []Entry[E]) error

	// Rewind, if set, resets the stored place when the log has been replaced, as after a restore.
	Rewind func(context.Context) error
	// Mismatch is the error that a follower without Rewind stops with, if its place is from another log.
	Mismatch error
	// Check, if set, is called every second. An error makes the follower resume.
	Check func(context.Context) error
	// Pace, if set, makes for fewer and larger calls of Apply.
	Pace Pace
}

// Run follows the log until ctx ends, and then returns nil. Its only errors are Unreadable.
func (f Follower[E]) Run(ctx context.Context) error {
	what := fmt.Sprintf("apply %s's %s log", f.Cursor.Origin.Name, f.Cursor.log.noun())
	return Supervise(ctx, f.Logger, what, func(ctx context.Context) error {
		err := f.follow(ctx)
		if errors.Is(err, errReplaced) {
			err = f.rewind(ctx)
		}
		if errors.Is(err, ErrResume) {
			return nil
		}
		return err
	})
}

// RunToEnd applies what the log holds now, in large calls without pauses. It returns the first error.
func (f Follower[E]) RunToEnd(ctx context.Context) error {
	from, head, err := f.resume(ctx)
	if errors.Is(err, errReplaced) {
		if err := f.rewind(ctx); err != nil {
			return err
		}
		from, head, err = f.resume(ctx)
	}
	if err != nil {
		return err
	}
	var waiting gathered
	err = Read(ctx, f.Logger, f.Cursor.Origin, f.Cursor.log, from.Sequence, head.Sequence, func(messages []Message) error {
		waiting.add(messages)
		if !waiting.full(fullMessages) {
			return nil
		}
		return f.apply(ctx, waiting.take())
	})
	if err != nil {
		return err
	}
	return f.apply(ctx, waiting.take())
}

// resume reads and checks the stored place, and puts the cursor there.
func (f Follower[E]) resume(ctx context.Context) (from Place, head HeadInfo, err error) {
	origin, log := f.Cursor.Origin, f.Cursor.log
	if f.Stored != nil {
		from, err = f.Stored(ctx)
		if err != nil {
			return from, head, fmt.Errorf("read the stored place: %w", err)
		}
	}
	head, err = briefLocalHead(ctx, origin, log)
	if err != nil {
		return from, head, err
	}
	belongs := Holds
	if f.Rewind == nil {
		belongs = CanResume
	}
	ok, err := belongs(ctx, origin, log, from)
	switch {
	case err != nil:
		return from, head, err
	case ok:
		f.Cursor.reset(from.Sequence, head.Sequence)
		return from, head, nil
	case f.Rewind != nil:
		return from, head, errReplaced
	}
	mismatch := cmp.Or(f.Mismatch, errors.New("the stored place is from another log"))
	return from, head, Unreadable{fmt.Errorf("at event %d of region %s, %w", from.Sequence, origin.Name, mismatch)}
}

func (f Follower[E]) rewind(ctx context.Context) error {
	f.Logger.Warn("the " + f.Cursor.log.noun() + " log was replaced: reading it again from its start")
	return f.Rewind(ctx)
}

// follow runs from the stored place until the first error.
func (f Follower[E]) follow(ctx context.Context) error {
	from, head, err := f.resume(ctx)
	if err != nil {
		return err
	}
	var received atomic.Uint64
	received.Store(from.Sequence)
	group, ctx := errgroup.WithContext(ctx)
	if f.Rewind != nil {
		group.Go(func() error { return f.watchForReplacement(ctx, head.Epoch, &received) })
	}
	if f.Check != nil {
		group.Go(func() error { return f.keepChecking(ctx) })
	}
	handle := f.Pace.wrap(ctx, f.Cursor, func(messages []Message) error { return f.apply(ctx, messages) })
	group.Go(func() error {
		return Follow(ctx, f.Logger, f.Cursor.Origin, f.Cursor.log, from.Sequence, func(messages []Message) error {
			received.Store(messages[len(messages)-1].Sequence)
			return handle(messages)
		})
	})
	return group.Wait()
}

func (f Follower[E]) apply(ctx context.Context, messages []Message) error {
	var unreadable error
	entries := make([]Entry[E], 0, len(messages))
	for _, message := range messages {
		event, err := f.Decode(message)
		if err != nil {
			unreadable = Unreadable{fmt.Errorf("event %d of %s's %s log: %w", message.Sequence, f.Cursor.Origin.Name, f.Cursor.log.noun(), err)}
			break
		}
		entries = append(entries, Entry[E]{message, event})
	}
	if len(entries) > 0 {
		last := entries[len(entries)-1].Sequence
		if err := f.Apply(ctx, entries); err != nil {
			return err
		}
		f.Cursor.Advance(last)
	}
	return unreadable
}

// watchForReplacement fails if the log's epoch changes, or it ends before what was received from it.
// Follow alone would wait for the new log to grow that long, and so skip its first messages.
func (f Follower[E]) watchForReplacement(ctx context.Context, epoch uint32, received *atomic.Uint64) error {
	for retry.Tick(ctx, watchEvery) {
		last := received.Load() // Read first, so that an unchanged log's head cannot be lower.
		head, err := briefLocalHead(ctx, f.Cursor.Origin, f.Cursor.log)
		if err == nil && head.Sequence < last {
			head, err = confirmedLocalHead(ctx, f.Cursor.Origin, f.Cursor.log)
		}
		if err != nil {
			continue // Follow reports outages.
		}
		if head.Sequence < last || epoch != 0 && head.Epoch != epoch {
			return errReplaced
		}
		epoch = head.Epoch
	}
	return ctx.Err()
}

func (f Follower[E]) keepChecking(ctx context.Context) error {
	for retry.Tick(ctx, watchEvery) {
		if err := f.Check(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Supervise repeats work until ctx ends or work fails as Unreadable. Only the latter is an error.
func Supervise(ctx context.Context, logger *slog.Logger, what string, work func(context.Context) error) error {
	var unreadable error
	for unreadable == nil && ctx.Err() == nil {
		retry.Forever(ctx, logger, what, func() error {
			err := work(ctx)
			if _, ok := errors.AsType[Unreadable](err); ok {
				unreadable = err
				return nil
			}
			return err
		})
	}
	return unreadable
}
