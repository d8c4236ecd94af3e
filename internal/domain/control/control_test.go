package control

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

func TestFoldIgnoresOrderAndRepeats(t *testing.T) {
	root, key := secret.Generate(), link.NewKey("", "a")
	token := New(root, 0).KeyFor("token", "ana", "laptop", pb.Scope_SCOPE_WRITE)
	block := &pb.ControlEvent_LinkBlocked{LinkBlocked: &pb.Block{Key: key.Proto()}}
	events := []*pb.ControlEvent{
		{Change: &pb.ControlEvent_OwnerCreated{OwnerCreated: &pb.Owner{Name: "ana"}}},
		{Change: &pb.ControlEvent_KeyCreated{KeyCreated: token}},
		{Change: &pb.ControlEvent_KeyRevoked{KeyRevoked: &pb.Revocation{KeyId: token.GetId()}}},
		{Change: block},
		{Change: block},
		{Change: &pb.ControlEvent_LinkUnblocked{LinkUnblocked: &pb.Unblock{Key: key.Proto(), BlockIds: []string{"3"}}}},
	}
	for i, event := range events {
		event.Id, event.At = fmt.Sprint(i), timestamppb.New(time.Unix(int64(1000+i), 0))
	}
	random := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		state := New(root, 0)
		for _, i := range random.Perm(2 * len(events)) {
			state.Apply(events[i/2])
		}
		owners, blocks := state.Owners(), state.Blocks(Target{Key: key})
		if len(owners) != 1 || owners[0].CreatedAt.Unix() != 1000 || len(blocks) != 1 || blocks[0].ID != "4" {
			t.Fatalf("owners %v, blocks %v", owners, blocks)
		}
		if _, err := state.KeyOfToken("token"); fmt.Sprint(err) != "this API key was revoked" {
			t.Fatalf("got %v", err)
		}
	}
}
