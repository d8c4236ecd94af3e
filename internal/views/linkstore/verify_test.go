package linkstore_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	"waypost/internal/views/linkstore"
	pb "waypost/proto"
)

func TestVerificationNamesEachDifference(t *testing.T) {
	region, store := testmesh.New(t), testmesh.NewStore(t)
	var rows []linkstore.Row
	for _, code := range []string{"sound", "missing", "altered", "extra", "later"} {
		event := testmesh.Alias(code, "https://example.org/")
		event.CodeKind = pb.CodeKind_CODE_KIND_MINTED
		if code != "extra" {
			region.Append(t, event)
		}
		if code == "altered" {
			event.Deleted = true
		}
		if data, _ := proto.Marshal(event); code != "missing" && code != "later" {
			rows = append(rows, linkstore.RowsOf(event, data)...)
		}
	}
	if err := store.Put(t.Context(), rows, linkstore.Checkpoint{Place: eventlog.Place{Sequence: 3}}); err != nil {
		t.Fatal(err)
	}
	var got []string
	verification := linkstore.Verification{
		Mesh: region.Mesh, Store: store, Logger: testkit.Logger(t),
		Progress: func(uint64, uint64) {}, Differs: func(difference string) { got = append(got, difference) },
	}
	behind, err := verification.Run(t.Context())
	if want := []string{
		`link store: version 1 of the link "/missing" is missing or altered (event 2 of region local)`,
		`link store: version 1 of the link "/altered" is missing or altered (event 3 of region local)`,
		`link store: version 1 of the link "/altered" is in no log`,
		`link store: version 1 of the link "/extra" is in no log`,
	}; !slices.Equal(got, want) || behind != 1 || err != nil {
		t.Fatalf("got %q, %d behind, %v", got, behind, err)
	}
}
