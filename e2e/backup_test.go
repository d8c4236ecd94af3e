package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"waypost/internal/app/backup"
	"waypost/internal/domain/api"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	pb "waypost/proto"
)

func endsWith(t *testing.T, command rig.Command, exitCode int, parts ...string) {
	t.Helper()
	process, err := command.Run()
	check(t, err)
	if process.ExitCode() != exitCode {
		t.Fatalf("%v ended with %d, want %d:\n%s", command.Args, process.ExitCode(), exitCode, process.Output())
	}
	contains(t, process.Output(), parts...)
}

// eachSaved visits the messages of a backup's logs.
func eachSaved(t *testing.T, path string, visit func(eventlog.Log, []byte)) {
	t.Helper()
	saved, err := backup.Open(t.Context(), path, func(string, uint64, uint64) {})
	check(t, err)
	defer saved.Close()
	for _, log := range saved.Logs {
		check(t, saved.EachMessage(t.Context(), log, func(message *pb.SavedMessage) error {
			visit(log.Name, message.GetData())
			return nil
		}))
	}
}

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

func TestABackupBringsEverythingBack(t *testing.T) {
	t.Parallel()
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

func TestOnlyTheCommandLineChoosesWhatIsRestored(t *testing.T) {
	u, folder := begin(t), t.TempDir()
	data, config := filepath.Join(folder, "data"), filepath.Join(folder, "waypost.toml")
	check(t, os.WriteFile(config, []byte("data = '"+data+"'\n"), 0o600))
	code := u.shorten(somewhere)
	check(t, u.Delete(t.Context(), code))
	undelete := shared.CLI(u.Key, "restore", code, "--config", config)
	undelete.Env = append(undelete.Env, "WAYPOST_DATA="+data)
	endsWith(t, undelete, 0, code)
	u.leadsTo("/"+code, somewhere)

	const both = "`waypost restore CODE [VERSION]` brings back a link, and `waypost restore --data DIR SOURCE` a backup"
	endsWith(t, program.Command("restore", "--config", config, config), 1, both)
	endsWith(t, shared.CLI(u.Key, "restore", "--data", data, code), 1, "do not go together", both)
	foreign := program.Command("restore", "--data", data, config)
	foreign.Env = []string{"WAYPOST_KEY=" + u.Key, "WAYPOST_SERVER=" + shared.APIURL}
	endsWith(t, foreign, 1, "not a Waypost backup")
	if _, err := os.Stat(data); err == nil {
		t.Error("a refused restore made the data folder")
	}
}
