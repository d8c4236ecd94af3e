//go:build !servers

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"waypost/internal/app/backup"
	"waypost/internal/app/client"
	"waypost/internal/app/datadir"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/logs/eventlog"
	"waypost/internal/testing/rig"
	pb "waypost/proto"
)

// Each folder here is what one version stored. None is ever changed or removed: a new format adds its own.
const formats = "testdata/formats"

// fixtureKey is the admin key of every fixture. It and their secrets guard nothing.
const fixtureKey = "the-admin-key-of-the-format-fixtures"

var newFixture = flag.String("add-format", "", "write what this version stores to a new folder of this `name` in "+formats)

// storedEvent is a message as it lay in a log, and what it meant.
type storedEvent struct {
	Log     eventlog.Log
	Bytes   []byte
	Meaning json.RawMessage
}

type event interface {
	proto.Message
	GetMinReader() uint32
}

func emptyEvent(log eventlog.Log) event {
	return map[eventlog.Log]event{eventlog.Links: new(pb.LinkEvent), eventlog.Control: new(pb.ControlEvent), eventlog.Clicks: new(pb.ClickBatch)}[log]
}

func readJSON[T any](t *testing.T, path ...string) T {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return decode[T](t, string(text))
}

func TestEveryStoredFormatOpensWhole(t *testing.T) {
	t.Parallel()
	fixtures, err := filepath.Glob(filepath.Join(formats, "*"))
	check(t, err)
	var folders, backups []int
	for _, fixture := range fixtures {
		answers := readJSON[[]answer](t, fixture, "answers.json")
		folder, err := zip.OpenReader(filepath.Join(fixture, "data.zip"))
		check(t, err)
		t.Cleanup(func() { _ = folder.Close() })
		format, err := fs.ReadFile(folder, "format")
		check(t, err)
		folders = append(folders, decode[int](t, string(format)))
		saved, err := backup.Open(t.Context(), filepath.Join(fixture, "backup.zip"), func(string, uint64, uint64) {})
		check(t, err)
		saved.Close()
		backups = append(backups, saved.Format)

		t.Run(filepath.Base(fixture)+"/data folder", func(t *testing.T) {
			data := t.TempDir()
			check(t, os.CopyFS(data, folder))
			servesWhole(t, data, answers)
		})
		t.Run(filepath.Base(fixture)+"/backup", func(t *testing.T) {
			data := t.TempDir()
			endsWith(t, program.Command("restore", "--data", data, filepath.Join(fixture, "backup.zip")), 0, "Restored")
			servesWhole(t, data, answers)
		})
		t.Run(filepath.Base(fixture)+"/events", func(t *testing.T) {
			meanTheSame(t, readJSON[[]storedEvent](t, fixture, "events.json"))
		})
	}
	if !slices.Contains(folders, datadir.Format) || !slices.Contains(backups, backup.Format) {
		t.Error("the present format has no fixture: go test ./e2e -run TestAddingAFormat -add-format NAME")
	}
}

func servesWhole(t *testing.T, data string, answers []answer) {
	system := systemWith(t, rig.Options{Args: append([]string{"--data", data}, keptAlike...), AdminKey: fixtureKey})
	answersAlike(t, system, answers)
	admin := &user{system.Admin(), t, system, "admin"}
	refused(t, failure(admin.Shorten(t.Context(), api.NewLink{LongURL: somewhere, Alias: "erased"})), 409, "alias", "taken")
	admin.edit("Menü", api.Edit{Title: new("Still editable")})
	code := admin.shorten(somewhere)
	admin.click(code, nil)
	admin.awaitClicks(code, 1, 0)
}

func meanTheSame(t *testing.T, events []storedEvent) {
	logs := map[eventlog.Log]bool{}
	for i, stored := range events {
		got, want := emptyEvent(stored.Log), emptyEvent(stored.Log)
		err := errors.Join(proto.Unmarshal(stored.Bytes, got), protojson.Unmarshal(stored.Meaning, want), link.CheckReader(got.GetMinReader()))
		logs[stored.Log] = true
		// Equal also compares unknown fields, so one that has lost its place shows.
		if err != nil || !proto.Equal(got, want) {
			t.Errorf("event %d reads as %v, want %v: %v", i, got, want, err)
		}
	}
	equal(t, "kinds of log", len(logs), 3)
}

// TestAddingAFormat is the fixtures' generator.
func TestAddingAFormat(t *testing.T) {
	if *newFixture == "" {
		t.Skip("only with -add-format")
	}
	fixture := filepath.Join(formats, *newFixture)
	check(t, os.MkdirAll(formats, 0o755))
	check(t, os.Mkdir(fixture, 0o755))
	scanner := scanService(t)
	system := systemWith(t, rig.Options{Args: slices.Concat(keptAlike, scanner.WebRiskArgs()), AdminKey: fixtureKey})
	inhabitNotifier(t, system, scanner)
	answers, admin := inhabit(t, system), &user{system.Admin(), t, system, "admin"}
	// A backup rolls the stats up. One more click then waits for that, so the store has both kinds.
	endsWith(t, system.Command("backup", t.TempDir()), 0, "Wrote")
	code := admin.shorten(somewhere)
	admin.click(code, nil)
	admin.awaitClicks(code, 1, 0)
	recent := answer{Key: fixtureKey, Request: rig.Request{Target: "/v1/links/" + code + "/stats?window=all"}}.ask(t, system)
	writeLines(t, filepath.Join(fixture, "answers.json"), slices.Insert(answers, 0, recent))
	check(t, system.Stop())

	// The list of stats stores names this machine. A store that is not on it adds itself.
	check(t, os.RemoveAll(filepath.Join(datadir.Dir(system.DataDir).Logs(), "jetstream/R0/streams/KV_stats_stores")))
	hostName, err := os.Hostname()
	check(t, err)
	// The name is looked for in quotes, since a short one can occur by chance.
	for _, local := range []string{filepath.Dir(program.Path), `"` + hostName + `"`} {
		found, err := system.FilesHolding(local)
		check(t, err)
		equal(t, "files that hold "+local, found, nil)
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(t, errors.Join(archive.AddFS(os.DirFS(system.DataDir)), archive.Close()))
	check(t, os.WriteFile(filepath.Join(fixture, "data.zip"), packed.Bytes(), 0o644))

	endsWith(t, system.Command("backup", filepath.Join(fixture, "backup.zip")), 0, "Wrote")
	var events []storedEvent
	eachSaved(t, filepath.Join(fixture, "backup.zip"), func(log eventlog.Log, data []byte) {
		event := emptyEvent(log)
		check(t, proto.Unmarshal(data, event))
		meaning, err := protojson.Marshal(event)
		check(t, err)
		events = append(events, storedEvent{log, data, meaning})
	})
	writeLines(t, filepath.Join(fixture, "events.json"), events)
}

// inhabitNotifier stores a scanner's block, one that is overruled, and a spike.
func inhabitNotifier(t *testing.T, system *rig.System, scanner *rig.ScanService) {
	const listed = "https://listed.example/"
	scanner.List(listed, "MALWARE")
	eve := newUser(t, system)
	blocked, overruled, viral := eve.shorten(listed), eve.shorten(listed), eve.shorten(somewhere)
	eve.awaitBlock(blocked)
	eve.awaitBlock(overruled)
	check(t, system.Admin().Unblock(t.Context(), overruled))
	atOnce(100, func(int) { eve.click(viral, nil) })
	eve.awaitFeed([]string{"link.spike " + viral}, client.Param("types", api.LinkSpiked))
}

// writeLines writes a JSON array with an item on each line.
func writeLines[T any](t *testing.T, path string, items []T) {
	var lines [][]byte
	for _, item := range items {
		line, err := json.Marshal(item)
		check(t, err)
		lines = append(lines, line)
	}
	check(t, os.WriteFile(path, slices.Concat([]byte("[\n"), bytes.Join(lines, []byte(",\n")), []byte("\n]\n")), 0o644))
}
