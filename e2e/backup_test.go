//go:build slow || servers

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	pb "waypost/proto"
)

// savedClicks adds up a link's clicks in a backup's click log, without the stats.
func savedClicks(t *testing.T, path, code string) (clicks uint64) {
	seen := map[[2]uint64]bool{}
	eachSaved(t, path, func(log eventlog.Log, data []byte) {
		var batch pb.ClickBatch
		if log != eventlog.Clicks {
			return
		}
		check(t, proto.Unmarshal(data, &batch))
		name := [2]uint64{batch.GetBootId(), batch.GetCounter()}
		for _, tally := range batch.GetTallies() {
			if tally.GetKey().GetCode() == code && !seen[name] {
				clicks += tally.GetClicks()
			}
		}
		seen[name] = true
	})
	return clicks
}

// Not parallel, since no request of its background traffic may fail.
func TestABackupBringsEverythingBack(t *testing.T) {
	system, folder := ownSystem(t, keptAlike...), t.TempDir()
	online, stopped := filepath.Join(folder, "online.zip"), filepath.Join(folder, "stopped")+string(filepath.Separator)
	busy := newUser(t, system)
	answers := inhabit(t, system)
	hot := busy.create(api.NewLink{LongURL: somewhere})
	busy.click(hot.Code, nil)
	busy.awaitClicks(hot.Code, 1, 0)
	var made []*api.Link
	clicking, creating := busy.keepClicking(system, hot), busy.keepCreating(&made)
	flow(clicking)
	counted, acknowledged := busy.stats(hot.Code).Clicks, creating.rounds.Load()
	endsWith(t, system.Command("backup", online), 0, "Wrote "+online)
	clicks := 1 + clicking.end()
	creating.end()
	later := busy.shorten(somewhere + "later")

	endsWith(t, system.Command("restore", online), 1, "in use")
	check(t, system.Stop())
	endsWith(t, system.Command("restore", online), 1, "overwrites nothing")
	endsWith(t, system.Command("backup", stopped), 0, "Wrote")

	// The logs are lost, and at first the stores survive.
	check(t, os.RemoveAll(filepath.Join(system.DataDir, "logs")))
	endsWith(t, system.Command("restore", online), 1, "already holds data")
	check(t, os.RemoveAll(system.DataDir))
	check(t, system.Options.Stores.Drop())
	endsWith(t, system.Command("restore", online), 0, "Restored")
	check(t, system.Start())
	busy.reconnect()
	answersAlike(t, system, answers)
	saved := savedClicks(t, online, hot.Code)
	if saved < counted || saved > clicks {
		t.Errorf("the backup has %d clicks, where %d were counted before it and %d made in all", saved, counted, clicks)
	}
	busy.click(hot.Code, nil)
	busy.reachesTotal(hot.Code, saved+1)
	for _, link := range made[:acknowledged] {
		check(t, redirects(t, system, link))
	}
	busy.visitGets(later, 404)
	equal(t, "version after an edit", busy.edit(hot.Code, api.Edit{Title: new("restored")}).Version, 2)
	busy.leadsTo("/"+busy.shorten(somewhere+"new"), somewhere+"new")
	found, err := system.FilesHolding(erasedText)
	check(t, err)
	equal(t, "files with erased text", found, nil)
	endsWith(t, system.Command("verify"), 0, "No differences")
	check(t, system.Stop())

	// The other backup goes to other storage: an external NATS, and SQLite whatever the stores were.
	external, err := program.StartNATS(rig.NATSOptions{Secure: true})
	check(t, err)
	t.Cleanup(func() { _ = external.Close() })
	check(t, os.RemoveAll(system.DataDir))
	system.Options.Stores, system.Options.Args = &rig.Stores{}, slices.Concat(keptAlike, external.Args())
	onNATS := func(args ...string) rig.Command { return system.Command(append(args, external.Args()...)...) }
	endsWith(t, onNATS("restore", stopped), 0, "Restored")
	endsWith(t, onNATS("restore", stopped), 1, "NATS account already holds")
	check(t, system.Start())
	busy.reconnect()
	answersAlike(t, system, answers)
	busy.reachesTotal(hot.Code, clicks)
	busy.leadsTo("/"+later, somewhere+"later")
	endsWith(t, onNATS("backup", filepath.Join(folder, "external.zip")), 0, "Wrote")
	check(t, system.Stop())
}
