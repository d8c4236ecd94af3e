package eventlog_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
)

func TestADeposedLeaderDoesNotRefuteAStoredPlace(t *testing.T) {
	origin, _ := testmesh.NewDeposed(t)
	if ok, err := eventlog.CanResume(t.Context(), origin, eventlog.Control, eventlog.Place{Sequence: 1}); err == nil {
		t.Errorf("got %t, not an error that is tried again", ok)
	}
}

func TestADeposedLeaderDoesNotRewindAFollower(t *testing.T) {
	origin, leader := testmesh.NewDeposed(t)
	var rewound atomic.Bool
	var checksSince atomic.Int32
	testkit.Run(t, eventlog.Follower[string]{
		Cursor: eventlog.NewCursor(origin, eventlog.Control),
		Logger: testkit.Logger(t),
		Decode: func(message eventlog.Message) (string, error) { return string(message.Data), nil },
		Apply:  func(context.Context, []eventlog.Entry[string]) error { return nil },
		Rewind: func(context.Context) error {
			rewound.Store(true)
			return nil
		},
		Check: func(context.Context) error {
			if leader.Challenged.Load() {
				checksSince.Add(1)
			}
			return nil
		},
	}.Run)
	testkit.Eventually(t, func() error {
		if !rewound.Load() && checksSince.Load() < 2 {
			return errors.New("the follower has yet to act on the leader's answer")
		}
		return nil
	})
	if rewound.Load() {
		t.Error("the log was taken for replaced")
	}
}

// electing drops one request in silence, as JetStream does during an election.
type electing struct {
	jetstream.JetStream
	dropped atomic.Bool
}

func (e *electing) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if e.dropped.Swap(true) {
		return e.JetStream.Stream(ctx, name)
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAResumingFollowerDoesNotWaitOutADroppedRequest(t *testing.T) {
	local := testmesh.New(t).Local
	testkit.Eventually(t, func() error {
		origin := &mesh.Origin{Copy: &electing{JetStream: local.Copy}}
		return eventlog.Follower[string]{Cursor: eventlog.NewCursor(origin, eventlog.Control)}.RunToEnd(t.Context())
	})
}

// misplacing never answers about the first consumer, as if it had placed that on a server which is lost.
type misplacing struct {
	jetstream.JetStream
	lost     atomic.Pointer[string]
	timedOut atomic.Bool
}

func (m *misplacing) CreateConsumer(ctx context.Context, stream string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	m.lost.CompareAndSwap(nil, &config.Name)
	consumer, err := m.JetStream.CreateConsumer(ctx, stream, config)
	if config.Name != *m.lost.Load() {
		return consumer, err
	}
	<-ctx.Done()
	m.timedOut.Store(errors.Is(ctx.Err(), context.DeadlineExceeded))
	return nil, ctx.Err()
}

func TestAReaderDoesNotWaitOutAConsumerOnALostServer(t *testing.T) {
	local := testmesh.New(t).Local
	if _, err := eventlog.AppendControl(t.Context(), local, 0, []byte("first")); err != nil {
		t.Fatal(err)
	}
	js := &misplacing{JetStream: local.Copy}
	origin := &mesh.Origin{Conn: local.Conn, Copy: js}
	err := eventlog.Read(t.Context(), testkit.Logger(t), origin, eventlog.Control, 0, 1, func([]eventlog.Message) error { return nil })
	if err != nil || js.timedOut.Load() {
		t.Fatalf("error %v; waited for the time-out: %t", err, js.timedOut.Load())
	}
	testkit.Eventually(t, func() error {
		stream, err := local.Copy.Stream(t.Context(), string(eventlog.Control))
		if err == nil && stream.CachedInfo().State.Consumers > 0 {
			err = fmt.Errorf("%d consumers are left", stream.CachedInfo().State.Consumers)
		}
		return err
	})
}
