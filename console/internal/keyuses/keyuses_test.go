package keyuses

import (
	"fmt"
	"testing"

	"waypost/internal/domain/control"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func TestConsolesShareTheirNotesUntilAnOwnerIsErased(t *testing.T) {
	region, ctx := testmesh.New(t), t.Context()
	state := control.New(region.Secret, 0)
	owners := []string{"ana", "ana", "ben"}
	var recorder *Recorder
	for i, owner := range owners {
		state.Apply(&pb.ControlEvent{Change: &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: fmt.Sprint(i), Owner: owner}}})
		recorder = NewRecorder(region.Mesh, state, testkit.Logger(t))
		recorder.Note(fmt.Sprint(i))
		if err := recorder.save(ctx); err != nil {
			t.Fatal(err)
		}
	}
	if allocations := testing.AllocsPerRun(100, func() { recorder.Note("2") }); allocations > 0 || len(recorder.unsaved) > 0 {
		t.Errorf("a repeated use cost %v allocations, and left %v to save", allocations, recorder.unsaved)
	}
	if uses, silent := Read(ctx, region.Origins, owners); len(uses) != 3 || len(silent) > 0 {
		t.Fatalf("got %v, and no answer from %v", uses, silent)
	}

	state.Apply(&pb.ControlEvent{Id: "e", Change: &pb.ControlEvent_ErasureAsked{ErasureAsked: &pb.Erasure{Owner: "ana"}}})
	if err := recorder.clearErased(ctx); err != nil {
		t.Fatal(err)
	}
	if uses, _ := Read(ctx, region.Origins, owners); len(uses) != 1 || uses.Of("2").IsZero() {
		t.Errorf("after the erasure: %v", uses)
	}

	region.Server.Stop()
	if _, silent := Read(ctx, region.Origins, owners); len(silent) != 1 {
		t.Error("a region that is down passed for one without uses")
	}
}

func TestAFullShardKeepsTheLatestUses(t *testing.T) {
	uses := Uses{}
	for i := range int64(2 * shardKeys) {
		uses[fmt.Sprint(i)] = i
	}
	uses.trim()
	if len(uses) != shardKeys || uses[fmt.Sprint(shardKeys)] == 0 {
		t.Errorf("%d uses are left", len(uses))
	}
}
