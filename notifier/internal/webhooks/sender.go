package webhooks

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"waypost/internal/base/retry"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	"waypost/internal/views/feed"
)

const (
	// A page bounds what a sender holds. A failing one holds nothing between its attempts.
	pageEvents = 256
	pageBytes  = 64 << 10
	// idleRead moves an idle webhook's cursor along the logs, whose start expires.
	idleRead = time.Minute
	// notePauseAgain is how long a pause has to take effect.
	notePauseAgain = 3 * time.Second
)

// sender delivers one state of a webhook.
type sender struct {
	*Dispatcher
	webhook control.Webhook
	watch   *feed.Watch
	cancel  context.CancelFunc
	done    chan struct{}

	// ahead has the ids of events after the cursor that are delivered, while an earlier one is not.
	ahead map[string]bool
	// answers is true while the receiver takes events. Otherwise it gets only the oldest, alone.
	answers bool

	progress progress
	// saving keeps an older progress from being saved after a newer one.
	saving sync.Mutex
}

func (d *Dispatcher) start(ctx context.Context, webhook control.Webhook, watch *feed.Watch) *sender {
	ctx, cancel := context.WithCancel(ctx)
	s := &sender{Dispatcher: d, webhook: webhook, watch: watch, cancel: cancel, done: make(chan struct{}), ahead: map[string]bool{}}
	go func() {
		defer close(s.done)
		s.run(ctx)
	}()
	return s
}

func (s *sender) id() string { return s.webhook.GetId() }

// isCurrent reports whether the webhook is still as the sender has it, and may deliver.
func (s *sender) isCurrent() bool {
	current, _ := s.control.Webhook(s.id())
	return current.ChangeID == s.webhook.ChangeID && s.control.WhyPaused(current) == ""
}

// pause is an error that holds a webhook's events back until someone resumes it.
type pause struct {
	reason string
	// resumeAt is where it then goes on.
	resumeAt feed.Cursor
}

func (p *pause) Error() string { return p.reason }

func (s *sender) run(ctx context.Context) {
	logger := s.Logger.With("webhook", s.id(), "owner", s.webhook.GetOwner())
	var paused *pause
	// Only Waypost's own failures come here. Those of the receiver are part of the progress.
	keepTrying := func(step func(context.Context) error) bool {
		return retry.Forever(ctx, logger, "deliver a webhook's events", func() error {
			err := step(ctx)
			if missed, ok := errors.AsType[*feed.Missed](err); ok {
				err = &pause{missed.Error() + ". Resume it to go on without them", missed.Next}
			}
			if errors.As(err, &paused) {
				return nil
			}
			return err
		}) && paused == nil
	}
	for going := keepTrying(s.load); going; {
		going = keepTrying(s.step)
	}
	if paused == nil {
		return
	}
	logger.Warn("pausing a webhook", "reason", paused.reason)
	s.metrics.paused.Inc()
	// The dispatcher ends the sender once it sees the pause. It never does if a note that was under way replaces this one.
	for ctx.Err() == nil {
		retry.Forever(ctx, logger, "pause a webhook", func() error { return s.note(ctx, paused.resumeAt, paused.reason) })
		retry.Pause(ctx, notePauseAgain)
	}
}

// step delivers one page, or waits for one.
func (s *sender) step(ctx context.Context) error {
	if !retry.Pause(ctx, time.Until(s.progress.nextAttempt())) {
		return ctx.Err()
	}
	page, release, err := s.read(ctx)
	if err != nil {
		return err
	}
	outcome := s.deliver(ctx, page.Events)
	release()
	if err := s.account(page, outcome); err != nil {
		return err
	}
	if outcome.failure == nil && !page.More {
		clear(s.ahead)
		s.awaitNews(ctx)
	}
	return nil
}

func (s *sender) awaitNews(ctx context.Context) {
	timer := time.NewTimer(idleRead/2 + rand.N(idleRead/2))
	defer timer.Stop()
	select {
	case <-s.watch.News:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// read gives the next page. One with a large event counts against the owner's budget until release.
func (s *sender) read(ctx context.Context) (page feed.Page, release func(), err error) {
	page, err = s.readPage(ctx)
	if err != nil || len(page.Events) == 0 || page.Events[0].Size <= pageBytes {
		return page, func() {}, err
	}
	// The page is not kept during the wait, which would defeat the bound.
	release, err = s.large.Enter(ctx, s.webhook.GetOwner(), 1)
	if err != nil {
		return feed.Page{}, nil, err
	}
	page, err = s.readPage(ctx)
	if err != nil {
		release()
	}
	return page, release, err
}

func (s *sender) readPage(ctx context.Context) (page feed.Page, err error) {
	limit := feed.Limit{Events: 1, Bytes: pageBytes}
	if s.answers {
		limit.Events = pageEvents
	}
	cursor := s.progress.cursor()
	page, inTail := s.watch.Read(cursor, limit)
	if inTail {
		return page, nil
	}
	s.metrics.logReads.Inc()
	err = s.inTurn(ctx, func(ctx context.Context) (err error) {
		page, err = s.Reader.Read(ctx, cursor, filterOf(s.webhook), limit)
		return err
	})
	page.More = true // News that came before the tail had this cursor can be gone.
	return page, err
}

// inTurn runs a read of the logs at the owner's cost. A spent budget means a wait, and is no failure for the log.
func (s *sender) inTurn(ctx context.Context, read func(context.Context) error) error {
	for {
		reading, cancel := context.WithTimeout(ctx, 30*time.Second)
		err := s.reads.Do(reading, s.webhook.GetOwner(), func() error { return read(reading) })
		cancel()
		if problem.Status(err) != http.StatusTooManyRequests {
			return err
		}
		if !retry.Pause(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

// account moves the cursor past the events that are delivered without a break, and plans the next attempt.
func (s *sender) account(page feed.Page, outcome outcome) error {
	passed := 0
	for passed < len(page.Events) && outcome.done[passed] {
		passed++
	}
	for i, event := range page.Events {
		if i < passed && len(s.ahead) > 0 {
			delete(s.ahead, event.ID())
		} else if i >= passed && outcome.done[i] {
			s.ahead[event.ID()] = true
		}
	}
	s.progress.moveTo(page.After(passed))
	if passed > 0 || len(page.Events) == 0 && !page.More { // The failing event can also have been erased.
		s.progress.recover()
	}
	if len(page.Events) > 0 {
		s.answers = outcome.failure == nil
	}
	if outcome.failure == nil {
		return outcome.err
	}
	failingFor := s.progress.fail(outcome.failure, time.Now())
	switch {
	case outcome.failure.gone():
		return &pause{"its receiver answered 410, which asks for no more", s.progress.cursor()}
	case failingFor >= giveUpAfter:
		return &pause{fmt.Sprintf("its receiver has failed for a day: %s", outcome.failure.GetError()), s.progress.cursor()}
	}
	return nil
}
