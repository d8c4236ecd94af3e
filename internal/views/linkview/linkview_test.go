package linkview_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

// fixture has no projector, so the store lags until the test fills it.
type fixture struct {
	*testing.T
	linkstore.Store
	region *testmesh.Region
	view   *linkview.View
	down   atomic.Bool
	// forgot makes the store seem empty.
	forgot atomic.Bool
}

func (f *fixture) First(ctx context.Context, key string) (*linkstore.Row, error) {
	if f.down.Load() {
		return nil, errors.New("the store is down")
	}
	if f.forgot.Load() {
		return nil, nil
	}
	return f.Store.First(ctx, key)
}

func (f *fixture) Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error) {
	if f.forgot.Load() {
		return nil, nil
	}
	return f.Store.Checkpoints(ctx)
}

func newFixture(t *testing.T) *fixture {
	return &fixture{T: t, Store: testmesh.NewStore(t), region: testmesh.New(t)}
}

func (f *fixture) start(tailBytes int) *fixture {
	f.view = linkview.New(linkview.Config{
		Mesh: f.region.Mesh, Store: f, Secret: f.region.Secret, TailBytes: tailBytes, Logger: testkit.Logger(f.T),
	})
	testkit.Run(f.T, f.view.Run)
	testkit.Eventually(f.T, f.view.Ready)
	return f
}

func (f *fixture) project(event *pb.LinkEvent, position *pb.Position) {
	data, _ := proto.Marshal(event)
	place := eventlog.Message{Sequence: position.GetSequence(), Data: data}.Place()
	if err := f.Put(f.Context(), linkstore.RowsOf(event, data), linkstore.Checkpoint{Place: place}); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) resolve(code string) (*pb.LinkEvent, error) {
	answer, err := f.view.Resolve(f.Context(), link.NewKey("", code))
	return answer.Link, err
}

func deleted(event *pb.LinkEvent) *pb.LinkEvent {
	return testmesh.Next(event, func(next *pb.LinkEvent) { next.Deleted = true })
}

func TestALinkIsFoundAsSoonAsItIsAcknowledged(t *testing.T) {
	f := newFixture(t).start(0)
	for i := range 100 {
		f.region.Append(t, testmesh.Alias(fmt.Sprint("Menu", i), "https://example.org/"))
		if got, err := f.resolve(fmt.Sprint("MENU", i)); got == nil {
			t.Fatalf("link %d: %v", i, err)
		}
	}
	if got, err := f.resolve("other"); got != nil || err != nil {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestALaggingStoreRevivesNothingAndHistorySpansBoth(t *testing.T) {
	f, created := newFixture(t), testmesh.Alias("a", "https://example.org/")
	f.project(created, f.region.Append(t, created))
	f.region.Append(t, deleted(created))
	got, err := f.start(0).resolve("a")
	if !got.GetDeleted() {
		t.Fatalf("got %v, %v", got, err)
	}
	history, err := f.view.History(t.Context(), got, 0, 10)
	if len(history) != 2 || history[0].GetVersion() != 1 || history[1].GetVersion() != 2 {
		t.Fatalf("got %v, %v", history, err)
	}
}

func TestAnOverflowedTailIsUnavailableUntilTheStoreCatchesUp(t *testing.T) {
	f, created := newFixture(t), testmesh.Alias("a", "https://example.org/")
	f.project(created, f.region.Append(t, created))
	deletion := deleted(created)
	f.start(4000).region.Append(t, deletion)
	var last *pb.Position
	for i := range 20 {
		last = f.region.Append(t, testmesh.Alias(fmt.Sprint(i), "https://example.org/"))
	}
	if err := f.view.Cursors.Wait(t.Context(), last); err != nil {
		t.Fatal(err)
	}
	if got, err := f.resolve("a"); got != nil || problem.As(err).Status != http.StatusServiceUnavailable {
		t.Fatalf("got %v, %v", got, err)
	}
	f.project(deletion, last)
	testkit.Eventually(t, func() error {
		if got, err := f.resolve("a"); !got.GetDeleted() {
			return errors.Join(fmt.Errorf("got %v", got), err)
		}
		return nil
	})
}

func TestAStoreThatHasLostWritesIsUnavailable(t *testing.T) {
	f, stored := newFixture(t), testmesh.Alias("stored", "https://example.org/")
	f.project(stored, f.region.Append(t, stored))
	f.start(0).forgot.Store(true)
	testkit.Eventually(t, func() error {
		if got, err := f.resolve("stored"); err == nil {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}

func TestAFailureIsNeverNotFound(t *testing.T) {
	f, stored, tooNew := newFixture(t), testmesh.Alias("stored", "https://example.org/"), testmesh.Alias("future", "https://example.org/")
	f.project(stored, f.region.Append(t, stored))
	tooNew.MinReader = link.ReaderVersion + 1
	f.region.Append(t, tooNew)
	f.region.Append(t, testmesh.Alias("recent", "https://example.org/"))
	f.start(0)
	check := func(situation, found string, failing ...string) {
		t.Helper()
		if got, err := f.resolve(found); got == nil {
			t.Errorf("%s: %s: %v", situation, found, err)
		}
		for _, code := range failing {
			if got, err := f.resolve(code); err == nil {
				t.Errorf("%s: %s gave %v", situation, code, got)
			}
		}
	}
	check("all up", "stored", "future")
	f.down.Store(true)
	check("store down", "recent", "stored", "unknown")
	f.down.Store(false)
	f.region.Server.Stop()
	check("NATS down", "stored", "unknown")
}

func TestAStoreFromAnotherLogIsRefusedHoweverLongTheLog(t *testing.T) {
	f := newFixture(t)
	f.project(testmesh.Alias("lost", "https://example.org/"), &pb.Position{Sequence: 1})
	for _, code := range []string{"a", "b", "c"} {
		view, _ := f.region.NewState(t, f)
		if err := view.Run(t.Context()); !errors.Is(err, linkstore.ErrOtherLog) {
			t.Fatalf("before %s: got %v", code, err)
		}
		f.region.Append(t, testmesh.Alias(code, "https://example.org/"))
	}
}
