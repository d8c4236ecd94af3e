package console_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"waypost/console"
	"waypost/internal/app/client"
	"waypost/internal/domain/api"
	"waypost/internal/domain/control"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

// alone runs a console in a region with no writer and no analytics, and returns ana's client.
// The end-to-end tests cover it among the other roles.
func alone(t *testing.T) (*testmesh.Region, *console.Console, *client.Client) {
	region := testmesh.New(t)
	view, state := region.NewState(t, testmesh.NewStore(t))
	testmesh.Follow(t, view, state)
	token := control.NewToken()
	region.AppendControl(t, &pb.ControlEvent{At: timestamppb.Now(), Change: &pb.ControlEvent_KeyCreated{
		KeyCreated: state.KeyFor(token, "ana", "laptop", pb.Scope_SCOPE_WRITE),
	}})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c, err := console.New(console.Config{
		Listener: listener, Mesh: region.Mesh, View: view, Control: state,
		BaseURL: "https://s.example:8443/", Logger: testkit.Logger(t),
	})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, c.Run)
	return region, c, client.New("http://"+listener.Addr().String(), token)
}

func TestReadsNeedNoOtherRole(t *testing.T) {
	region, _, ana := alone(t)
	region.Append(t, testmesh.Alias("menü", "https://example.org/"))
	for _, domain := range []string{"", "s.example", "S.Example:8443"} {
		link, err := ana.Get(t.Context(), "MENÜ", client.Param("domain", domain))
		if err != nil || link.ShortURL != "https://s.example:8443/men%C3%BC" || link.HomeRegion != "local" {
			t.Errorf("domain %q: got %+v, %v", domain, link, err)
		}
	}
	if _, err := ana.Get(t.Context(), "menü", client.Param("domain", "other.example")); client.Status(err) != http.StatusUnprocessableEntity {
		t.Errorf("another domain: got %v", err)
	}
}

func TestAMissingRoleIsA503ThatNamesTheRegion(t *testing.T) {
	_, _, ana := alone(t)
	var header http.Header
	_, err := ana.Shorten(t.Context(), api.NewLink{LongURL: "https://example.org/"}, client.IdempotencyKey("k"), client.ResponseHeader(&header))
	if client.Status(err) != http.StatusServiceUnavailable || header.Get("Retry-After") == "" ||
		!strings.Contains(err.Error(), "region local") || !strings.Contains(err.Error(), "same Idempotency-Key is safe") {
		t.Errorf("shorten: got %v with %v", err, header)
	}
	if _, err := ana.List(t.Context()); client.Status(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "region local") {
		t.Errorf("list: got %v", err)
	}
}

func TestWithoutNATSALinkIsUnknownAndNotMissing(t *testing.T) {
	region, c, ana := alone(t)
	if _, err := ana.Me(t.Context()); err != nil || c.Ready() != nil {
		t.Fatalf("before the outage: %v, %v", err, c.Ready())
	}
	region.Server.Stop()
	if _, err := ana.Get(t.Context(), "menu"); client.Status(err) != http.StatusServiceUnavailable {
		t.Errorf("got %v, want a 503", err)
	}
	if c.Ready() == nil {
		t.Error("still ready")
	}
}
