//go:build !servers

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"waypost/internal/app/datadir"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/mesh"
	"waypost/internal/logs/natsd"
	"waypost/internal/testing/rig"
	"waypost/internal/testing/testkit"
	"waypost/internal/testing/testkit/testmesh"
	pb "waypost/proto"
)

// The projector, the edge's cache, analytics, erasures and backups have tests in their own packages.
func TestEventsOfANewerVersionAreRefused(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	ana, folder := newUser(t, system), datadir.Dir(system.DataDir)
	root, err := secret.Load(folder.Secret())
	check(t, err)
	logs, err := mesh.Connect(mesh.Alone(), 1, natsd.DialSocket(folder.Socket(), root), testkit.Logger(t))
	check(t, err)
	defer logs.Close()
	newer, present := &testmesh.Region{Mesh: logs}, ana.shorten(somewhere)
	const cause = "newer version of Waypost"
	check(t, ana.Export(t.Context(), io.Discard))

	event := testmesh.Alias("future", somewhere)
	event.Owner, event.MinReader = ana.name, link.ReaderVersion+1
	newer.Append(t, event)
	hides(t, ana.visit(rig.Request{Target: "/future"}), http.StatusServiceUnavailable)
	for _, err := range []error{
		failure(ana.Get(t.Context(), "future")), failure(ana.History(t.Context(), "future")),
		failure(ana.Edit(t.Context(), "future", api.Edit{Title: new("without what it does not know")})), ana.Delete(t.Context(), "future"),
	} {
		refused(t, err, http.StatusServiceUnavailable, "", cause)
	}
	testkit.Eventually(t, func() error {
		if ana.Export(t.Context(), io.Discard) == nil {
			return fmt.Errorf("an export succeeds with %s in the log", event)
		}
		return nil
	})
	refused(t, failure(ana.List(t.Context())), http.StatusServiceUnavailable, "", cause)
	ana.leadsTo("/"+present, somewhere)

	// It could be one that takes a right away, so no key can be trusted any longer.
	newer.AppendControl(t, &pb.ControlEvent{MinReader: link.ReaderVersion + 1})
	testkit.Eventually(t, func() error {
		ready, err := rig.Send(t.Context(), system.OpsURL, rig.Request{Target: "/readyz"})
		if err == nil && (ready.Status != http.StatusServiceUnavailable || !strings.Contains(ready.Body, "control log: needs reader version")) {
			err = fmt.Errorf("/readyz says %d %s", ready.Status, ready.Body)
		}
		return err
	})
	equal(t, "status of a request with a key", ana.send(rig.Request{Target: "/v1/me"}).Status, http.StatusServiceUnavailable)
}
