package controlview_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/secret"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/controlview"
	pb "waypost/proto"
)

type fixture struct {
	*testing.T
	*testmesh.Region
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) addKey(id string) {
	f.AppendControl(f.T, &pb.ControlEvent{Id: rand.Text(), MinReader: 1, At: timestamppb.Now(), Change: &pb.ControlEvent_KeyCreated{
		KeyCreated: &pb.ApiKey{Id: id, Owner: "ana", Name: strings.Repeat("x", 100<<10)}, // Three fill a chunk.
	}})
}

func (f fixture) start() *controlview.View {
	view := controlview.New(f.Mesh, f.Secret, testkit.Logger(f))
	testkit.Run(f, view.Run)
	testkit.Eventually(f, view.Ready)
	return view
}

func (f fixture) expectKeys(view *controlview.View, want ...string) {
	f.Helper()
	var got []string
	for _, key := range view.Keys("") {
		if view.Works(key.ID) {
			got = append(got, key.ID)
		}
	}
	if !slices.Equal(got, want) {
		f.Fatalf("the keys %q work, want %q", got, want)
	}
}

func (f fixture) bucket() jetstream.KeyValue {
	kv, err := f.Local.Copy.KeyValue(f.Context(), "control-snapshot")
	f.must(err)
	return kv
}

func (f fixture) bucketKeys() []string {
	keys, err := f.bucket().Keys(f.Context())
	f.must(err)
	return keys
}

func (f fixture) edit(key string, change func([]byte) []byte) {
	entry, err := f.bucket().Get(f.Context(), key)
	f.must(err)
	_, err = f.bucket().Put(f.Context(), key, change(entry.Value()))
	f.must(err)
}

// withSnapshot has the keys a to d in a snapshot of two chunks. Only the snapshot has a, which shows whether it was used.
func withSnapshot(t *testing.T) fixture {
	f := fixture{t, testmesh.New(t)}
	for _, id := range []string{"a", "b", "c", "d"} {
		f.addKey(id)
	}
	f.must(f.start().RenewSnapshot(t.Context()))
	log, err := f.Local.Copy.Stream(t.Context(), string(eventlog.Control))
	f.must(err)
	f.must(log.DeleteMsg(t.Context(), 1))
	return f
}

func TestAStartReadsTheSnapshotAndTheRestOfTheLog(t *testing.T) {
	f := withSnapshot(t)
	f.expectKeys(f.start(), "a", "b", "c", "d")
	f.addKey("e")
	f.AppendControl(t, &pb.ControlEvent{At: timestamppb.Now(), Change: &pb.ControlEvent_KeyRevoked{KeyRevoked: &pb.Revocation{KeyId: "b"}}})
	view := f.start()
	f.expectKeys(view, "a", "c", "d", "e")
	f.must(view.RenewSnapshot(t.Context()))
	f.expectKeys(f.start(), "a", "c", "d", "e")
}

func TestAnUnusableSnapshotIsPassedOverAndReplaced(t *testing.T) {
	resealed := func(root func(fixture) secret.Root, from, to string) func(fixture) {
		return func(f fixture) {
			f.edit("manifest", func(sealed []byte) []byte {
				text := strings.Replace(string(sealed[32:]), from, to, 1)
				mac := secret.MAC(root(f).Key(secret.ControlSnapshots), text)
				return append(mac[:], text...)
			})
		}
	}
	own := func(f fixture) secret.Root { return f.Secret }
	for name, spoil := range map[string]func(fixture){
		"a changed chunk": func(f fixture) {
			f.edit(f.bucketKeys()[1], func(chunk []byte) []byte { return bytes.Replace(chunk, []byte("x"), []byte("y"), 1) })
		},
		"a missing chunk":      func(f fixture) { f.must(f.bucket().Purge(f.Context(), f.bucketKeys()[1])) },
		"a manifest cut short": func(f fixture) { f.edit("manifest", func(sealed []byte) []byte { return sealed[:10] }) },
		"another system's":     resealed(func(fixture) secret.Root { return secret.Generate() }, "", ""),
		"a newer format":       resealed(own, `"Format":1`, `"Format":2`),
		"newer events":         resealed(own, `"MinReader":1`, `"MinReader":99`),
		"an unknown region":    resealed(own, `"Places":{"0"`, `"Places":{"7"`),
	} {
		t.Run(name, func(t *testing.T) {
			f := withSnapshot(t)
			spoil(f)
			view := f.start()
			f.expectKeys(view, "b", "c", "d")
			if !view.SnapshotIsDue(t.Context()) {
				t.Fatal("it would stay unusable")
			}
			f.must(view.RenewSnapshot(t.Context()))
			if f.start().SnapshotIsDue(t.Context()) {
				t.Fatal("the new one is unusable too")
			}
		})
	}
}

func TestASnapshotOfALogThatWasReplacedIsNotUsed(t *testing.T) {
	f := withSnapshot(t)
	before := f.start()
	f.must(f.Local.Copy.DeleteStream(t.Context(), string(eventlog.Control)))
	f.must(eventlog.Ensure(t.Context(), f.Mesh, f.Secret.Fingerprint()))
	var ids []string
	for i := range 5 { // The new log is shorter than the old, then as long, then longer.
		ids = append(ids, fmt.Sprint(i))
		f.addKey(fmt.Sprint(i))
		f.expectKeys(f.start(), ids...)
	}
	f.must(before.RenewSnapshot(t.Context()))
	f.expectKeys(f.start(), ids...)
}

func TestABucketWithASizeGrowsWithTheSnapshot(t *testing.T) {
	f := fixture{t, testmesh.New(t)}
	_, err := f.KV(t.Context(), jetstream.KeyValueConfig{Bucket: "control-snapshot", MaxBytes: 1000})
	f.must(err)
	f.addKey("a")
	f.must(f.start().RenewSnapshot(t.Context()))
}

func TestSavesAtOnceLeaveOneWholeSnapshot(t *testing.T) {
	f := withSnapshot(t)
	_, err := f.bucket().Put(t.Context(), "interrupted.0", []byte("left by a process that was killed"))
	f.must(err)
	view := f.start()
	for range 5 {
		var saving sync.WaitGroup
		errs := make([]error, 3)
		for i := range errs {
			saving.Go(func() { errs[i] = view.RenewSnapshot(t.Context()) })
		}
		saving.Wait()
		f.must(errors.Join(errs...))
		if keys := f.bucketKeys(); len(keys) != 3 {
			t.Fatalf("the bucket holds %q, want a manifest and two chunks", keys)
		}
		f.expectKeys(f.start(), "a", "b", "c", "d")
	}
}

func TestASnapshotThatAnErasureOvertakesIsDropped(t *testing.T) {
	f := fixture{t, testmesh.New(t)}
	ada := &pb.Person{Id: "ada", Email: "ada@example.org"}
	f.AppendControl(t, &pb.ControlEvent{Id: "1", Change: &pb.ControlEvent_PersonChanged{PersonChanged: ada}})
	view := f.start()
	save, err := view.BeginFirstSnapshot(t.Context())
	f.must(err)
	f.AppendControl(t, &pb.ControlEvent{Id: "2", Change: &pb.ControlEvent_PersonErased{PersonErased: &pb.PersonErasure{Id: "ada"}}})
	f.must(view.DropSnapshot(t.Context()))
	f.must(save())
	if keys, err := f.bucket().Keys(t.Context()); !errors.Is(err, jetstream.ErrNoKeysFound) {
		t.Fatalf("the bucket holds %q: %v", keys, err)
	}
	f.must(view.RenewSnapshot(t.Context()))
	f.bucketKeys() // Fails if the next one is dropped too.
}
