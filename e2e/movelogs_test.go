//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"

	"waypost/internal/testing/rig"
)

func TestMovingTheLogsToAnExternalNATS(t *testing.T) {
	t.Parallel()
	external, err := program.StartNATS(rig.NATSOptions{Secure: true})
	check(t, err)
	t.Cleanup(func() { _ = external.Close() })
	system := systemWith(t, rig.Options{Stores: &rig.Stores{}})
	ana := newUser(t, system)
	code := ana.shorten(somewhere)
	ana.click(code, nil)
	move := []string{"rebuild", "--data", system.DataDir}
	for _, arg := range external.Args() {
		move = append(move, strings.Replace(arg, "--nats", "--to-nats", 1))
	}
	run := func(command rig.Command, exitCode int, output string) {
		t.Helper()
		process, err := command.Run()
		check(t, err)
		equal(t, "exit code", process.ExitCode(), exitCode)
		contains(t, process.Output(), output)
	}
	run(program.Command(move...), 1, "stop the server")
	check(t, system.Stop())
	run(program.ServeCommand(system.DataDir, external.Args()...), 1, "rebuild --to-nats")
	run(program.Command(move...), 0, "Copied")
	run(program.Command(move...), 0, "Copied")

	system.Options.Args = slices.Concat(system.Options.Args, external.Args())
	check(t, system.Start())
	ana.reconnect()
	ana.click(code, nil)
	ana.awaitClicks(code, 2, 0)
	ana.lists("links", []string{ana.shorten(somewhere), code})
	run(program.Command(slices.Concat([]string{"verify", "--data", system.DataDir}, external.Args())...), 0, "No differences")
}
