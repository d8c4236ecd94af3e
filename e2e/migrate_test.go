//go:build servers

package e2e

import (
	"testing"

	"waypost/internal/testing/rig"
)

func migrate(t *testing.T, stores rig.Stores) rig.Command {
	return program.Command(append([]string{"migrate", "--data", t.TempDir() + "/none"}, stores.Args()...)...)
}

func TestMigrateTwiceAtOnceAndAgain(t *testing.T) {
	t.Parallel()
	stores := ownStores(t)
	// Apart, since waiting for one store would keep the two from meeting at the other.
	for _, one := range []rig.Stores{{Cassandra: stores.Cassandra, Name: stores.Name}, {ClickHouse: stores.ClickHouse, Name: stores.Name}} {
		command := migrate(t, one)
		atOnce(2, func(int) {
			if process, err := command.Run(); err != nil {
				t.Error(err)
			} else if process.ExitCode() != 0 {
				t.Errorf("%v failed:\n%s", command.Args, process.Output())
			}
		})
	}
	first := succeeds(t, migrate(t, stores))
	contains(t, first, "link store is at schema version", "stats store is at schema version")

	system := systemWith(t, rig.Options{Stores: &stores})
	ana := newUser(t, system)
	links := ana.several(1)
	check(t, redirects(t, system, links[0]))
	ana.reachesTotal(links[0].Code, 1)
	awaitProjector(t, system, 1)
	equal(t, "a repeat's report", succeeds(t, migrate(t, stores)), first)
	ana.reachesTotal(links[0].Code, 1)
	ana.listsAll(links)
	succeeds(t, system.Command("verify"))
}

func TestASchemaTooNewIsRefused(t *testing.T) {
	t.Parallel()
	stores := ownStores(t)
	succeeds(t, migrate(t, stores))
	check(t, stores.SQL(t.Context(), "INSERT INTO "+stores.Name+".facts (name, value) VALUES ('expansion', '998'), ('version', '998')"))
	succeeds(t, migrate(t, stores))
	check(t, stores.CQL(t.Context(), "INSERT INTO "+stores.Name+".schema_versions (scope, version, min_reader) VALUES (0, 999, 999)"))
	check(t, stores.SQL(t.Context(), "INSERT INTO "+stores.Name+".facts (name, value) VALUES ('version', '999')"))
	for server, one := range map[string]rig.Stores{
		"Cassandra":  {Cassandra: stores.Cassandra, Name: stores.Name},
		"ClickHouse": {ClickHouse: stores.ClickHouse, Name: stores.Name},
	} {
		for _, command := range []rig.Command{migrate(t, one), program.ServeCommand(t.TempDir(), one.Args()...)} {
			fails(t, command, server, "version 999", "newer Waypost")
		}
	}
}
