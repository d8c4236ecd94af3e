package erasure

import (
	"reflect"
	"testing"

	"waypost/internal/domain/control"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

// Ingest asks for each batch of conversions that names an erased owner, so a copy each time would stall it.
func TestMovedLinksAreCopiedOnlyWhenAnOwnerChanges(t *testing.T) {
	region := testmesh.New(t)
	eraser := &Eraser{Mesh: region.Mesh, Logger: testkit.Logger(t)}
	ownersAfter := func(owner string, former ...string) Owners {
		t.Helper()
		event := testmesh.Alias("menu", "https://example.org/")
		event.Owner = owner
		event.FormerOwners = former
		region.Append(t, event)
		owners, err := eraser.owners(t.Context(), Due{{ID: "a", Target: control.Target{Owner: "ana"}}})
		if err != nil {
			t.Fatal(err)
		}
		return owners
	}
	handedOver := ownersAfter("ben", "ana")
	edited := ownersAfter("ben", "ana")
	handedOn := ownersAfter("cy", "ana", "ben")

	if reflect.ValueOf(handedOver[0]).Pointer() != reflect.ValueOf(edited[0]).Pointer() {
		t.Error("an edit had the moved links copied")
	}
	menu := &pb.LinkKey{Code: "menu"}
	got := [3]string{edited.Of(menu, "ana"), handedOn.Of(menu, "ana"), handedOn.Of(&pb.LinkKey{Code: "other"}, "ana")}
	if want := [3]string{"ben", "cy", "ana"}; got != want {
		t.Errorf("got the owners %v, want %v", got, want)
	}
}
