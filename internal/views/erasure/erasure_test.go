package erasure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/control"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/logs/mesh"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

// It could otherwise confirm an erasure whose content lies in a field that it does not know.
func TestAnErasureStopsAtWhatIsTooNew(t *testing.T) {
	region := testmesh.New(t)
	eraser := &Eraser{Mesh: region.Mesh, Logger: testkit.Logger(t)}
	event := testmesh.Alias("future", "https://example.org/")
	event.MinReader = link.ReaderVersion + 1
	region.Append(t, event)
	if err := eraser.sealLinks(t.Context(), nil, region.Local, nil); !errors.Is(err, link.ErrTooNew) {
		t.Errorf("the link log: got %v", err)
	}
	batch, _ := proto.Marshal(&pb.ClickBatch{MinReader: link.ReaderVersion + 1, Counter: 1})
	if err := eventlog.PublishClicks(t.Context(), region.Local, "future", batch); err != nil {
		t.Fatal(err)
	}
	if err := eraser.copyClicks(t.Context(), nil, region.Local); !errors.Is(err, link.ErrTooNew) {
		t.Errorf("the click log: got %v", err)
	}
}

func TestAScanIsKeptOnlyForTheSameErasuresAndEpoch(t *testing.T) {
	origin, due := new(mesh.Origin), Due{{ID: "a"}}
	for name, c := range map[string]struct {
		due   Due
		epoch uint32
		want  uint64
	}{
		"the same":       {due, 1, 7},
		"more erasures":  {Due{{ID: "a"}, {ID: "b"}}, 1, 0},
		"a restored log": {due, 2, 0},
	} {
		var scans keptScans[linkScan]
		scans.keep(origin, due, 1, linkScan{through: 7})
		if got := scans.take(origin, c.due, c.epoch).through; got != c.want {
			t.Errorf("%s: goes on after %d, want %d", name, got, c.want)
		}
	}
}

// fullStore has every event.
type fullStore struct{ linkstore.Store }

func (fullStore) Checkpoints(context.Context) (map[uint32]eventlog.Place, error) {
	return map[uint32]eventlog.Place{mesh.Alone().Local: {Sequence: math.MaxUint64}}, nil
}

func TestTheLinkLogIsReadOnceUnlessTheProcessRestarts(t *testing.T) {
	for restarts, wantRead := range []uint64{0, 200} {
		region := testmesh.New(t)
		for i := range 200 {
			event := testmesh.Alias(fmt.Sprint("link", i), "https://example.org/")
			event.Version = 2 // Only a first version needs a writer, to seal its link.
			region.Append(t, event)
		}
		due := Due{{ID: "a", Target: control.Target{Key: link.Key{Code: "link7"}}}}
		eraser := &Eraser{Mesh: region.Mesh, Logger: testkit.Logger(t)}
		if err := eraser.sealLinks(t.Context(), due, region.Local, fullStore{}); err != nil {
			t.Fatal(err)
		}
		if restarts > 0 {
			eraser = &Eraser{Mesh: region.Mesh, Logger: testkit.Logger(t)}
		}
		before := region.Local.Conn.Stats().InMsgs
		if err := eraser.removeLinks(t.Context(), due, region.Local, fullStore{}); err != nil {
			t.Fatal(err)
		}
		const answers = 20
		if read := region.Local.Conn.Stats().InMsgs - before; read < wantRead || read > wantRead+answers {
			t.Errorf("after %d restarts, removing took %d messages, want about %d", restarts, read, wantRead)
		}
		if message, err := eventlog.Get(t.Context(), region.Local, eventlog.Links, 8); message != nil || err != nil {
			t.Errorf("after %d restarts, the log still has the event: %v", restarts, err)
		}
	}
}
