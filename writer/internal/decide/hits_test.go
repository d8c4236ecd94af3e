package decide

import (
	"fmt"
	"testing"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

func TestAFindingBlocksOnce(t *testing.T) {
	key := &pb.LinkKey{Code: "a"}
	current := &pb.LinkEvent{Key: key, Settings: &pb.LinkSettings{LongUrl: "x", FallbackUrl: "y"}}
	hit := func(destination, threat string) *pb.Hit {
		return &pb.Hit{Destination: destination, Finding: []byte(destination + threat), Reason: threat}
	}
	block := func(hits ...*pb.Hit) *pb.Command {
		return &pb.Command{Action: &pb.Command_BlockLink{BlockLink: &pb.Block{Key: key}}, Hits: hits}
	}
	unblock := &pb.Command{Action: &pb.Command_UnblockLink{UnblockLink: &pb.Unblock{Key: key}}}
	state := control.New(secret.Generate(), 0)
	for i, step := range []struct {
		command *pb.Command
		want    string // The reasons and findings of the blocks in force.
	}{
		{block(hit("gone", "1")), ""},
		{block(hit("gone", "2"), hit("x", "1")), "1[x1]"},
		{block(hit("x", "1")), "1[x1]"},
		{block(hit("x", "1"), hit("x", "2")), "1[x1]2[x2]"},
		{unblock, ""},
		{block(hit("x", "1"), hit("x", "2")), ""},
		{block(hit("x", "1"), hit("x", "3"), hit("y", "1")), "3[x3 y1]"},
	} {
		step.command.Id = fmt.Sprint(i)
		event, err := Context{Command: step.command, Principal: access.System(), Link: current}.Control(state)
		if err != nil {
			t.Fatal(err)
		}
		if event != nil {
			state.Apply(event)
		}
		got := ""
		for _, b := range state.Blocks(control.TargetOf(&pb.Block{Key: key})) {
			got += fmt.Sprintf("%s%s", b.Reason, b.Findings)
		}
		if got != step.want {
			t.Fatalf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
