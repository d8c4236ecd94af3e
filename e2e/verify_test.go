package e2e

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"waypost/internal/app/datadir"
	"waypost/internal/domain/api"
	"waypost/internal/testing/rig"
)

// views names a link store and a stats store by their settings, each a key and a value.
type views [2][2]string

func newFiles(t *testing.T) views {
	dir := t.TempDir()
	return views{{"links-file", filepath.Join(dir, "links.db")}, {"stats-file", filepath.Join(dir, "stats.db")}}
}

func (v views) flags(prefix string) []string {
	return []string{prefix + v[0][0], v[0][1], prefix + v[1][0], v[1][1]}
}

// verifiedLinks gives a stopped system whose views hold its links, and agree with the log.
func verifiedLinks(t *testing.T, stores rig.Stores) (*rig.System, []*api.Link) {
	system := systemWith(t, rig.Options{Stores: &stores})
	ana := newUser(t, system)
	links := ana.several(4)
	awaitProjector(t, system, len(links))
	ana.listsAll(links)
	contains(t, succeeds(t, system.Command("verify")), "No differences")
	check(t, system.Stop())
	return system, links
}

// findsOnly expects verify to name each damaged link, and to spend no line on anything else.
func findsOnly(t *testing.T, system *rig.System, damaged ...*api.Link) {
	t.Helper()
	process, err := system.Command("verify").Run()
	check(t, err)
	equal(t, "exit code", process.ExitCode(), 1)
	unexplained := strings.Count(process.Stdout(), "\n")
	for _, link := range damaged {
		contains(t, process.Stdout(), link.Code)
		for line := range strings.Lines(process.Stdout()) {
			if strings.Contains(line, link.Code) {
				unexplained--
			}
		}
	}
	if unexplained != 0 {
		t.Errorf("verify reports more than was planted:\n%s", process.Output())
	}
}

func alterFile(t *testing.T, file, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	check(t, err)
	defer func() { check(t, db.Close()) }()
	check(t, failure(db.ExecContext(t.Context(), statement)))
}

// swapValue makes a statement that gives one link's row the value of another's.
const swapValue = `UPDATE link_rows SET value = (SELECT value FROM link_rows WHERE key = 'l/%s') WHERE key = 'l/%s'`

func TestVerifyFindsDifferencesInTheFiles(t *testing.T) {
	rig.StoresDoNotMatter(t)
	t.Parallel()
	system, links := verifiedLinks(t, rig.Stores{})
	dir := datadir.Dir(system.DataDir)
	alterFile(t, dir.LinkStore(), fmt.Sprintf(`DELETE FROM link_rows WHERE key = 'l/%s'`, links[0].Code))
	alterFile(t, dir.LinkStore(), fmt.Sprintf(swapValue, links[3].Code, links[1].Code))
	alterFile(t, dir.StatsStore(), fmt.Sprintf(`DELETE FROM links WHERE code = '%s'`, links[2].Code))
	findsOnly(t, system, links[:3]...)

	files := newFiles(t)
	succeeds(t, system.Command(append([]string{"rebuild"}, files.flags("--to-")...)...))
	succeeds(t, system.Command(append([]string{"verify"}, files.flags("--")...)...))
}
