package decide

import (
	"crypto/rand"
	"testing"
	"time"

	"waypost/internal/domain/access"
	"waypost/internal/domain/control"
	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

func TestOnlyResumingEndsAPauseAndGoesOnFromItsPlace(t *testing.T) {
	state := control.New(secret.Generate(), 0)
	state.Apply(&pb.ControlEvent{Change: &pb.ControlEvent_KeyCreated{KeyCreated: &pb.ApiKey{Id: "key", Owner: "ana", Scope: pb.Scope_SCOPE_WRITE}}})
	do := func(command *pb.Command) control.Webhook {
		t.Helper()
		command.Id = rand.Text()
		manager := access.Principal{Owner: "ana", KeyID: "key", Scope: pb.Scope_SCOPE_WRITE}
		event, err := Context{Command: command, Principal: manager, Now: time.Now()}.Control(state)
		if err != nil {
			t.Fatal(err)
		}
		state.Apply(event)
		return state.Webhooks("ana")[0]
	}
	set := func(values *pb.Webhook, fields ...string) control.Webhook {
		t.Helper()
		return do(&pb.Command{Action: &pb.Command_SetWebhook{SetWebhook: &pb.SetWebhook{Values: values, Fields: fields}}})
	}
	created := set(&pb.Webhook{Url: "https://hooks.example/"})
	same := &pb.Webhook{Id: created.GetId()}
	place := &pb.WebhookPlace{ChangeId: created.ChangeID, Cursor: &pb.FeedCursor{Places: []*pb.FeedPlace{{Sequence: 7}}}}
	do(&pb.Command{Action: &pb.Command_NoteWebhook{NoteWebhook: &pb.WebhookNote{Id: created.GetId(), Owner: "ana", Place: place, Paused: "missed"}}})

	for _, field := range []string{"name", "secret"} {
		if why := state.WhyPaused(set(same, field)); why != "missed" {
			t.Errorf("after a change of its %s, it is paused for %q", field, why)
		}
	}
	resumed := set(same, "paused")
	if state.WhyPaused(resumed) != "" || len(resumed.GetStart().GetPlaces()) != 1 || resumed.GetStartId() == created.GetStartId() {
		t.Errorf("once resumed, it is %v", resumed.Webhook)
	}
}

func TestAReceiversPortMustExist(t *testing.T) {
	for port, isValid := range map[string]bool{"": true, ":": true, ":65535": true, ":65536": false, ":0": false} {
		if err := checkReceiver("https://hooks.example" + port + "/"); (err == nil) != isValid {
			t.Errorf("with %q: %v", port, err)
		}
	}
}
