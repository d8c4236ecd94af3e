package control

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/internal/domain/secret"
	pb "waypost/proto"
)

// Receivers keep their secrets, so these must never change.
func TestAWebhooksFormerSecretSignsUntilItsTime(t *testing.T) {
	root, err := secret.Parse(strings.Repeat("01", 32))
	if err != nil {
		t.Fatal(err)
	}
	state, until := New(root, 0), time.Unix(2000, 0)
	webhook := Webhook{Webhook: &pb.Webhook{SecretId: "new", FormerSecretId: "old", FormerSecretUntil: timestamppb.New(until)}}
	want := []string{"whsec_w/jC7Qpm+/E1a14369DGtSLVZZrI40H3z9EVAUP5alQ=", "whsec_LUwrfRuC0zis0etC9kBf/9XZPq8dslD13ZTF53iaJ60="}
	if got := state.WebhookSecrets(webhook, until.Add(-time.Second)); !slices.Equal(got, want) {
		t.Errorf("before its time: %q", got)
	}
	if got := state.WebhookSecrets(webhook, until); !slices.Equal(got, want[:1]) {
		t.Errorf("after it: %q", got)
	}
}
