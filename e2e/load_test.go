//go:build slow || servers

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"waypost/bench/load"
	"waypost/internal/app/client"
	"waypost/internal/testing/rig"
)

func loadCommand(system *rig.System, args ...string) rig.Command {
	return system.CLI(system.AdminKey, slices.Concat([]string{
		"load", "--target", system.VisitorURL, "--ops", system.OpsURL, "--rate", "150", "--duration", "1s", "--links", "5", "--connections", "4",
	}, args)...)
}

// Not parallel, since the load alone can fill a small machine.
func TestLoadScenariosMatchTheStats(t *testing.T) {
	system, page := ownSystem(t, "--trusted-proxies", "loopback"), filepath.Join(t.TempDir(), "report.html")
	_, err := rig.Send(t.Context(), system.OpsURL, rig.Request{Method: "PUT", Target: "/edge/mode/stalled"})
	check(t, err)
	for _, scenario := range load.Scenarios {
		// A starved machine may time requests out; the counts must hold all the same.
		process, err := loadCommand(system, scenario, "--json", "--report", page, "--max-error-rate", "0.5").Run()
		check(t, err)
		if process.ExitCode() != 0 {
			t.Fatalf("%s: %s", scenario, process.Output())
		}
		report := decode[load.Report](t, process.Stdout())
		if people := report.Counts.People; people.Sent == 0 || report.Counts.Unanswered == 0 && people.Counted != people.Sent {
			t.Errorf("%s: %+v", scenario, report.Counts)
		}
		left, err := system.Admin().List(t.Context(), client.Param("owner", report.Owner), client.Param("deleted", "true"))
		check(t, err)
		equal(t, "some links were deleted", len(left.Links) > 0, true)
	}
	html, err := os.ReadFile(page)
	check(t, err)
	contains(t, string(html), "<polyline", "Passed", `<rect class="`)
	fails(t, loadCommand(system, "--max-p99", "1ns"), "over --max-p99")
}

func TestLoadRefusals(t *testing.T) {
	t.Parallel()
	system := ownSystem(t)
	fails(t, loadCommand(system), "--trusted-proxies")
	fails(t, loadCommand(system, "--duration", "2h"), "1h")
}
