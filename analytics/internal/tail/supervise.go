package tail

import (
	"context"
	"errors"
	"log/slog"

	"waypost/internal/base/retry"
)

// Unreadable marks a message that can be neither applied nor skipped.
type Unreadable struct{ Cause error }

func (u Unreadable) Error() string { return u.Cause.Error() }

func (u Unreadable) Unwrap() error { return u.Cause }

// Supervise repeats follow, which resumes from the store, until ctx ends or it
// fails as Unreadable. Only the latter is an error.
func Supervise(ctx context.Context, logger *slog.Logger, what string, follow func(context.Context) error) error {
	var unreadable error
	for unreadable == nil && ctx.Err() == nil {
		retry.Forever(ctx, logger, what, func() error {
			err := follow(ctx)
			if _, is := errors.AsType[Unreadable](err); is {
				unreadable = err
				return nil
			}
			return err
		})
	}
	return unreadable
}
