package testmesh

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/views/controlview"
	"waypost/internal/views/linkstore"
	"waypost/internal/views/linkstore/sqlitestore"
	"waypost/internal/views/linkview"
	pb "waypost/proto"
)

// NewStore is an empty link store that ends with the test.
func NewStore(t testing.TB) linkstore.Store {
	t.Helper()
	store, err := sqlitestore.Open(t.Context(), filepath.Join(t.TempDir(), "links.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// NewState makes a view on the store and a control state. Subscribe to them, then call Follow.
func (r *Region) NewState(t testing.TB, store linkstore.Store) (*linkview.View, *controlview.View) {
	logger := testkit.Logger(t)
	view := linkview.New(linkview.Config{Mesh: r.Mesh, Store: store, Secret: r.Secret, Logger: logger})
	return view, controlview.New(r.Mesh, r.Secret, logger)
}

// Follow runs both until the test ends, and returns when they are ready.
func Follow(t testing.TB, view *linkview.View, state *controlview.View) {
	t.Helper()
	testkit.Run(t, view.Run)
	testkit.Run(t, state.Run)
	testkit.Eventually(t, func() error { return errors.Join(view.Ready(), state.Ready()) })
}

// Alias is the event that creates an alias.
func Alias(code, longURL string) *pb.LinkEvent {
	now := timestamppb.Now()
	return &pb.LinkEvent{
		MinReader: 1, Id: rand.Text(), Key: &pb.LinkKey{Code: code}, Epoch: 1, Version: 1,
		Change: pb.Change_CHANGE_CREATED, At: now, ClaimedAt: now, CreatedAt: now, Owner: "ana",
		CodeKind: pb.CodeKind_CODE_KIND_ALIAS, Settings: &pb.LinkSettings{LongUrl: longURL},
	}
}

// Next makes the event for a link's next version, and lets change edit it.
func Next(current *pb.LinkEvent, change func(*pb.LinkEvent)) *pb.LinkEvent {
	next := proto.CloneOf(current)
	next.Id = rand.Text()
	next.Version++
	next.Change = pb.Change_CHANGE_EDITED
	next.At = timestamppb.Now()
	change(next)
	return next
}

// Append puts an event into the link log, as a writer would.
func (r *Region) Append(t testing.TB, event *pb.LinkEvent) *pb.Position {
	t.Helper()
	stripe := eventlog.StripeOf(link.KeyOf(event.GetKey()).Folded().String())
	last, err := eventlog.LastInStripe(t.Context(), r.Local, stripe)
	if err == nil {
		last, err = eventlog.AppendLink(t.Context(), r.Local, stripe, last, encode(t, event))
	}
	if err != nil {
		t.Fatal(err)
	}
	return &pb.Position{Log: string(eventlog.Links), Origin: r.Local.ID, Sequence: last}
}

// AppendControl puts an event into the control log, as a writer would.
func (r *Region) AppendControl(t testing.TB, event *pb.ControlEvent) *pb.Position {
	t.Helper()
	head, err := eventlog.Head(t.Context(), r.Local, eventlog.Control)
	if err == nil {
		head.Sequence, err = eventlog.AppendControl(t.Context(), r.Local, head.Sequence, encode(t, event))
	}
	if err != nil {
		t.Fatal(err)
	}
	return &pb.Position{Log: string(eventlog.Control), Origin: r.Local.ID, Sequence: head.Sequence}
}

func encode(t testing.TB, message proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
