package decide

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/problem"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

func TestAnOwnersSharesAreBoundedAndExpiredOnesMakeRoom(t *testing.T) {
	state := control.New(secret.Generate(), 0)
	state.Apply(&pb.ControlEvent{Change: &pb.ControlEvent_OwnerCreated{OwnerCreated: &pb.Owner{Name: "ana"}}})
	began := time.Unix(1000, 0)
	share := func(id int, now time.Time) error {
		asked := &pb.Share{Id: fmt.Sprint(id), Owner: "ana", Tag: "spring"}
		if id%2 == 0 {
			asked.ExpiresAt = timestamppb.New(now.Add(time.Hour))
		}
		event, err := Context{
			Principal: access.Principal{Owner: "ana", Scope: pb.Scope_SCOPE_LINKS}, Now: now,
			Command: &pb.Command{Action: &pb.Command_CreateShare{CreateShare: asked}},
		}.Control(state)
		if err == nil {
			state.Apply(event)
		}
		return err
	}
	for id := range maxLiveShares {
		if err := share(id, began); err != nil {
			t.Fatal(err)
		}
	}
	if err := share(maxLiveShares, began); problem.Status(err) != http.StatusConflict {
		t.Fatalf("one too many: %v", err)
	}
	if err := share(maxLiveShares, began.Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if held := len(state.Shares("ana")); held != maxLiveShares/2+1 {
		t.Fatalf("%d shares are held after half have expired", held)
	}
}
