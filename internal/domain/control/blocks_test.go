package control

import (
	"fmt"
	"slices"
	"testing"

	pb "waypost/proto"
)

func TestAnOverruledFindingOutlastsItsBlock(t *testing.T) {
	var blocks, unblocks []*pb.ControlEvent
	for i := range 100 {
		id, key := fmt.Sprint(i), &pb.LinkKey{Code: fmt.Sprint(i)}
		findings := [][]byte{[]byte(id)}
		blocks = append(blocks, &pb.ControlEvent{Id: id, Change: &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: key, Findings: findings}}})
		unblock := &pb.Unblock{Key: key, BlockIds: []string{id}, Findings: findings}
		unblocks = append(unblocks, &pb.ControlEvent{Origin: 1, Change: &pb.ControlEvent_LinkUnblocked{LinkUnblocked: unblock}})
	}
	first := TargetOf(blocks[0].GetLinkBlocked())
	for name, events := range map[string][]*pb.ControlEvent{
		"in order": slices.Concat(blocks, unblocks), "the unblocks first": slices.Concat(unblocks, blocks),
		"from a snapshot": compact(compact(slices.Concat(blocks, unblocks))),
	} {
		state := fold(testMargin, events)
		if state.HasBlock(first, "0") || len(state.Blocked()) > 0 {
			t.Fatalf("%s: the block is not forgotten", name)
		}
		if !state.KnowsFinding(first, []byte("0")) || state.KnowsFinding(first, []byte("another")) {
			t.Errorf("%s: it does not know exactly the overruled finding", name)
		}
	}
}
