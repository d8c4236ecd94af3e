package projector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

func start(t *testing.T, region *testmesh.Region, store linkstore.Store) (*Projector, func()) {
	p := New(Config{Mesh: region.Mesh, Store: store, Logger: testkit.Logger(t)})
	return p, testkit.Run(t, p.Run)
}

func at(t *testing.T, store linkstore.Store, want uint64) error {
	if got, err := store.Checkpoints(t.Context()); got[0].Sequence != want {
		return errors.Join(fmt.Errorf("at %v, want %d", got, want), err)
	}
	return nil
}

func has(t *testing.T, store linkstore.Store, code string) bool {
	row, err := store.First(t.Context(), linkstore.LinkRow(link.NewKey("", code)))
	if err != nil {
		t.Fatal(err)
	}
	return row != nil
}

func awaitStop(t *testing.T, p *Projector, cause string) {
	testkit.Eventually(t, func() error {
		if got := fmt.Sprint(p.Ready()); !strings.Contains(got, cause) {
			return errors.New(got)
		}
		return nil
	})
}

func TestResumesWhereItLeftOff(t *testing.T) {
	region, store := testmesh.New(t), testmesh.NewStore(t)
	for i, code := range []string{"a", "b", "c"} {
		region.Append(t, testmesh.Alias(code, "https://example.org/"))
		_, stop := start(t, region, store)
		testkit.Eventually(t, func() error { return at(t, store, uint64(i+1)) })
		stop()
		if !has(t, store, code) {
			t.Fatalf("%s is missing", code)
		}
	}
	p, _ := start(t, testmesh.New(t), store)
	awaitStop(t, p, "do not belong together")
}

// forgetful is a store that can lose its writes.
type forgetful struct {
	linkstore.Store
	kept atomic.Value
}

func (f *forgetful) now() linkstore.Store { return f.kept.Load().(linkstore.Store) }

func (f *forgetful) Put(ctx context.Context, rows []linkstore.Row, through linkstore.Checkpoint) error {
	return f.now().Put(ctx, rows, through)
}

func (f *forgetful) Checkpoints(ctx context.Context) (map[uint32]eventlog.Place, error) {
	return f.now().Checkpoints(ctx)
}

func TestRepeatsWhatTheStoreHasLost(t *testing.T) {
	region, store := testmesh.New(t), new(forgetful)
	first, whileBusy, whileIdle := testmesh.NewStore(t), testmesh.NewStore(t), testmesh.NewStore(t)
	store.kept.Store(first)
	start(t, region, store)
	region.Append(t, testmesh.Alias("a", "https://example.org/"))
	testkit.Eventually(t, func() error { return at(t, first, 1) })

	store.kept.Store(whileBusy)
	region.Append(t, testmesh.Alias("b", "https://example.org/"))
	testkit.Eventually(t, func() error { return at(t, whileBusy, 2) })
	store.kept.Store(whileIdle)
	testkit.Eventually(t, func() error { return at(t, whileIdle, 2) })
	if !has(t, whileBusy, "a") || !has(t, whileIdle, "a") {
		t.Fatal("the checkpoint has moved on over a hole")
	}
}

func TestStopsAtAnEventThatItCannotApply(t *testing.T) {
	for name, spoil := range map[string]func(*testing.T, *testmesh.Region){
		"too new": func(t *testing.T, region *testmesh.Region) {
			event := testmesh.Alias("future", "https://example.org/")
			event.MinReader = link.ReaderVersion + 1
			region.Append(t, event)
		},
		"damaged": func(t *testing.T, region *testmesh.Region) {
			if _, err := eventlog.AppendLink(t.Context(), region.Local, 0, 0, []byte("\xff")); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			region, store := testmesh.New(t), testmesh.NewStore(t)
			region.Append(t, testmesh.Alias("before", "https://example.org/"))
			spoil(t, region)
			region.Append(t, testmesh.Alias("after", "https://example.org/"))
			p, _ := start(t, region, store)
			awaitStop(t, p, "event 2 of local's link log")
			if err := at(t, store, 1); err != nil || !has(t, store, "before") || has(t, store, "after") {
				t.Fatalf("the store must hold the first event alone: %v", err)
			}
		})
	}
}

func TestAnOwnersRowsGoTogetherAndTombstonesLast(t *testing.T) {
	event := func(code, owner string, change pb.Change) eventlog.Entry[*pb.LinkEvent] {
		return eventlog.Entry[*pb.LinkEvent]{
			Message: eventlog.Message{Data: []byte(code + " of " + owner)},
			Event:   &pb.LinkEvent{Key: &pb.LinkKey{Code: code}, Owner: owner, Change: change},
		}
	}
	rows := rowsByOwner([]eventlog.Entry[*pb.LinkEvent]{
		event("a", "zoe", pb.Change_CHANGE_CREATED),
		event("b", "ana", pb.Change_CHANGE_CREATED),
		event("c", "zoe", pb.Change_CHANGE_CREATED),
		event("a", "ana", pb.Change_CHANGE_ERASED), // It was handed over in between.
	})
	var got []string
	for _, row := range rows {
		got = append(got, string(row.Value))
	}
	if want := []string{"b of ana", "a of zoe", "c of zoe", "a of ana"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
