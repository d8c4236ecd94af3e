package erasure

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

// It could otherwise confirm an erasure whose content lies in a field that it does not know.
func TestAnErasureStopsAtWhatIsTooNew(t *testing.T) {
	region := testmesh.New(t)
	eraser := &Eraser{Mesh: region.Mesh, Logger: testkit.Logger(t)}
	event := testmesh.Alias("future", "https://example.org/")
	event.MinReader = link.ReaderVersion + 1
	region.Append(t, event)
	if _, err := eraser.sealLinks(t.Context(), nil, region.Local, nil); !errors.Is(err, link.ErrTooNew) {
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
