package signals

import (
	"context"
	"errors"
	"testing"

	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

func TestWritersWaitForLiveEdgesButOnlyOnceForASlowOne(t *testing.T) {
	region := testmesh.New(t)
	edges, err := WatchEdges(region.Local.Conn)
	if err != nil {
		t.Fatal(err)
	}
	defer edges.Close()
	cursors := eventlog.NewCursors(region.Mesh, eventlog.Links)
	stop := testkit.Run(t, func(ctx context.Context) error { return ReportProgress(ctx, region.Local.Conn, cursors) })
	at := func(sequence uint64) *pb.Position {
		return &pb.Position{Log: string(eventlog.Links), Sequence: sequence}
	}
	awaited := func(sequence uint64, want bool) {
		t.Helper()
		testkit.Eventually(t, func() error {
			if behind, _ := edges.behind(at(sequence), false); behind != want {
				return errors.New("not so yet")
			}
			return nil
		})
	}
	awaited(1, true)
	if edges.Wait(at(1)) || !edges.Wait(at(2)) {
		t.Fatal("a stuck edge must be waited for once, and only once")
	}
	cursors[0].Advance(2)
	awaited(3, true)
	awaited(2, false)
	stop()
	awaited(3, false)
}
