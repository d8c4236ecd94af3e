package feed

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"waypost/internal/base/retry"
	"waypost/internal/logs/eventlog"
	pb "waypost/proto"
)

// linksPatience bounds how long a block waits for the link logs.
const linksPatience = time.Second

// Run follows the logs that are wanted until ctx ends. Watches that exist by then get the last few minutes too.
func (t *Tail) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range t.logs {
		group.Go(func() error {
			select {
			case <-l.wanted:
				return t.follow(ctx, l)
			case <-ctx.Done():
				return nil
			}
		})
	}
	for retry.Tick(ctx, tailLife/6) {
		t.mu.Lock()
		t.dropOldest(func(topic *topic) bool { return time.Since(topic.held[0].arrived) > tailLife })
		t.mu.Unlock()
	}
	return group.Wait()
}

func (t *Tail) follow(ctx context.Context, l *tailLog) error {
	var resumeAt *eventlog.Place
	return eventlog.Follower[struct{}]{
		Cursor: l.cursor, Logger: t.reader.Logger,
		Stored: func(ctx context.Context) (eventlog.Place, error) {
			if resumeAt != nil {
				return *resumeAt, nil
			}
			start, err := t.start(ctx, l)
			if err == nil {
				resumeAt = &start
			}
			return start, err
		},
		Rewind: func(context.Context) error {
			resumeAt = nil
			return nil
		},
		// Decoding waits for Apply, which knows whose events are wanted.
		Decode: func(eventlog.Message) (struct{}, error) { return struct{}{}, nil },
		Apply: func(ctx context.Context, entries []eventlog.Entry[struct{}]) error {
			for _, entry := range entries {
				t.add(ctx, l, entry.Message)
			}
			*resumeAt = entries[len(entries)-1].Place()
			return nil
		},
	}.Run(ctx)
}

func (t *Tail) start(ctx context.Context, l *tailLog) (eventlog.Place, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	start, err := seek(ctx, l.source, time.Now().Add(disorder-tailLife))
	if err != nil {
		return eventlog.Place{}, err
	}
	head, err := eventlog.LocalHead(ctx, l.origin, l.log)
	if err != nil {
		return eventlog.Place{}, err
	}
	if l.log == eventlog.Clicks && start.Sequence < head.Expired {
		start.Place = eventlog.Place{Sequence: head.Expired}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.started {
		l.replacedAt = time.Now()
	}
	l.started, l.head, l.headAt = true, start.Place, time.Time{}
	t.restart(l, start.Sequence)
	return start.Place, nil
}

// add takes a log's next message. It decodes outside the lock, so that readers go on meanwhile.
func (t *Tail) add(ctx context.Context, l *tailLog, message eventlog.Message) {
	var events []*Event
	var batch *pb.FeedBatch
	var err error
	if l.log == eventlog.Clicks {
		batch, err = t.hearBatch(message)
	} else {
		events, err = t.reader.eventsOf(ctx, l.source, message, func(string) bool { return true })
	}
	if len(events) > 0 && l.log == eventlog.Control {
		t.awaitLinks(ctx)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	followsGap := batch != nil && message.Sequence != l.head.Sequence+1
	l.head = message.Place()
	switch {
	case err != nil: // Its readers meet the error in the log.
		t.restart(l, message.Sequence)
		return
	case followsGap: // They judge a gap there too.
		t.restart(l, message.Sequence-1)
	}
	if batch != nil && len(l.topics) > 0 {
		events = itemsOf(l.source, message, batch, func(owner string) bool { return l.topics[owner] != nil || l.topics[""] != nil })
		l.headAt = batch.GetFlushedAt().AsTime()
	} else if len(events) > 0 {
		l.headAt = events[0].At
	}
	t.hold(l, events)
}

func (t *Tail) hearBatch(message eventlog.Message) (*pb.FeedBatch, error) {
	batch, err := decodeBatch(message.Data)
	if err == nil && batch.GetCopyOf() == 0 {
		for _, listen := range t.listeners {
			listen(batch)
		}
	}
	return batch, err
}

// awaitLinks keeps a block from overtaking the changes of its link that came before it.
func (t *Tail) awaitLinks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, linksPatience)
	defer cancel()
	for _, l := range t.logs {
		if l.log != eventlog.Links {
			continue
		}
		if head, err := eventlog.LocalHead(ctx, l.origin, l.log); err == nil {
			_ = l.cursor.Wait(ctx, head.Sequence) // After that, the block goes ahead.
		}
	}
}
