package live

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

func TestABatchThatIsTooNewIsLeftOut(t *testing.T) {
	hub := NewHub(nil, nil)
	watcher := &Watcher{hub: hub, wants: func(*pb.Tally) bool { return true }, links: map[link.Key]uint64{}}
	hub.watchers[watcher] = true
	for reader, clicks := range map[uint32]uint64{link.ReaderVersion: 1, link.ReaderVersion + 1: 10} {
		data, _ := proto.Marshal(&pb.ClickBatch{MinReader: reader, FlushedAt: timestamppb.Now(), Tallies: []*pb.Tally{{Clicks: clicks}}})
		hub.count(t.Context(), data)
	}
	if got := watcher.Take().Clicks; got != 1 {
		t.Errorf("counted %d clicks, want 1", got)
	}
}
