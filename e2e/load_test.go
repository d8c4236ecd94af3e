//go:build slow || servers

package e2e

import (
	"fmt"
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
	fails(t, loadCommand(system, "--max-p99", "1ns"), "over --max-p99", "The limit was the ")
}

// Not parallel, for the same reason.
func TestGeneratorsShareASearchThatStaysOutOfTheTotals(t *testing.T) {
	system := ownSystem(t, "--trusted-proxies", "loopback")
	ana := newUser(t, system)
	code := ana.shorten("https://example.org/")
	ana.click(code, nil)
	ana.awaitClicks(code, 1, 0)

	generator := fmt.Sprintf("'%s' load generator --target %s", system.Command().Path, system.VisitorURL)
	// No request can miss these thresholds, however slow the machine is.
	process, err := system.CLI(system.AdminKey,
		"load", "stampede", "--json", "--ops", system.OpsURL, "--generator", "eu="+generator, "--generator", "us="+generator, "--new-connections",
		"--search", "--rate", "20", "--max-rate", "40", "--duration", "1s", "--max-p99", "1h", "--max-error-rate", "1", "--links", "2", "--connections", "4",
	).Run()
	check(t, err)
	if process.ExitCode() != 0 {
		t.Fatal(process.Output())
	}
	report := decode[load.Report](t, process.Stdout())
	var shares []string
	for _, step := range report.Search.Steps {
		for _, share := range step.Generators {
			shares = append(shares, fmt.Sprint(share.Name, " ", share.Requests))
		}
	}
	equal(t, "each step's shares", shares, []string{"eu 10", "us 10", "eu 20", "us 20"})
	equal(t, "the highest rate", report.Search.Highest, 40)
	equal(t, "the visits of its step", report.Visits.Count, 40)
	if counts := report.Counts; report.Errors+report.Search.Steps[0].Errors == 0 {
		equal(t, "the clicks of every step and generator", counts.People.Counted+counts.Bots.Counted, 60)
	}

	totals, err := system.Admin().Stats(t.Context(), "")
	check(t, err)
	equal(t, "everyone's clicks", totals.Clicks, 1)
	own, err := system.Admin().Stats(t.Context(), "", client.Param("owner", report.Owner))
	check(t, err)
	equal(t, "the run's clicks, with two trial clicks from each generator", own.Clicks >= report.Counts.People.Sent+4, true)
}

func TestLoadRefusals(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system := ownSystem(t)
	fails(t, loadCommand(system), "--trusted-proxies")
	fails(t, loadCommand(system, "--duration", "2h"), "1h")
}
