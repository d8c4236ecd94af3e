package writer

import (
	"net/http"
	"testing"

	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func TestNobodyElseClaimsACodeBeneathALinkThatForwards(t *testing.T) {
	t.Parallel()
	f := startWriters(t, testmesh.New(t), 1)
	f.addKey("bob", "bob", pb.Scope_SCOPE_WRITE)
	want := func(status int, keyID string, command *pb.Command) *pb.LinkEvent {
		t.Helper()
		event, got := f.send(as(keyID, command))
		if got != status {
			t.Errorf("%v: %d, want %d", command, got, status)
		}
		return event
	}
	forward := func(event *pb.LinkEvent, on bool) *pb.Command {
		patch := &pb.SettingsPatch{Fields: []string{"forward_path"}, Values: &pb.LinkSettings{ForwardPath: on}}
		return &pb.Command{Action: &pb.Command_EditLink{EditLink: &pb.EditLink{Key: event.GetKey(), Patch: patch}}}
	}
	extraCode := func(alias string, of *pb.LinkEvent) *pb.Command {
		return &pb.Command{Action: &pb.Command_CreateLink{CreateLink: &pb.CreateLink{Alias: &alias, SameAs: of.GetKey()}}}
	}
	docs := want(http.StatusOK, "ana", create(new("docs")))
	earlier := want(http.StatusOK, "bob", create(new("docs/earlier")))
	want(http.StatusOK, "ana", forward(docs, true))
	want(http.StatusOK, "ana", extraCode("team/manual", docs))
	for _, alias := range []string{"docs/a", "DOCS/a/b/c/d", "docs./a", "Team/Manual/a"} {
		want(http.StatusConflict, "bob", create(&alias))
		want(http.StatusConflict, "bob", extraCode(alias, earlier))
		imported := create(&alias)
		imported.GetCreateLink().Imported = &pb.Imported{Exact: true}
		want(http.StatusConflict, "bob", imported)
	}
	want(http.StatusOK, "bob", create(new("team/a")))
	want(http.StatusOK, "bob", retitle(earlier.GetKey(), nil))
	deep := want(http.StatusOK, "ana", create(new("docs/a/b/c")))
	want(http.StatusUnprocessableEntity, "ana", forward(deep, true))
	want(http.StatusOK, "ana", forward(docs, false))
	want(http.StatusOK, "bob", create(new("docs/a")))
}
